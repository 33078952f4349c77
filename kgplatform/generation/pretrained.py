"""Pretrained word vectors, from the first layer of a sentence encoder."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgplatform.learning import text

DIM = 128


class Pretrained(NamedTuple):
    words: list[str]
    vectors: NDArray[np.float16]


def word_vectors(encoder: str) -> Pretrained:
    """Of the words that it takes as one token, along their principal axes."""
    model = text.load(encoder)
    tokenizer = model.tokenizer
    pieces = (tokenizer.convert_tokens_to_string([piece]) for piece in tokenizer.get_vocab())
    candidates = sorted({piece.strip().lower() for piece in pieces})
    spelt = tokenizer(candidates, add_special_tokens=False)["input_ids"]
    special = set(tokenizer.all_special_ids)
    whole = {
        word: tokens[0]
        for word, tokens in zip(candidates, spelt, strict=True)
        if len(tokens) == 1 and tokens[0] not in special
    }
    table = model.transformers_model.get_input_embeddings().weight.detach().float().cpu().numpy()
    vectors = table[list(whole.values())]
    vectors = vectors - vectors.mean(0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -DIM:]
    vectors = np.pad(vectors / vectors.std(), [(0, 0), (0, DIM - vectors.shape[1])])
    return Pretrained(list(whole), vectors.astype(np.float16))
