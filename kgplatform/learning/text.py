"""Sentences as vectors, from a pretrained model."""

import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgplatform.errors import KGPlatformError

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def encode(texts: list[str], encoder: str = DEFAULT_ENCODER) -> NDArray[np.float32]:
    """[texts, dim], in rows of length 1. `encoder` is a Hugging Face model or a folder."""
    return np.asarray(
        load(encoder).encode(
            texts, batch_size=256, normalize_embeddings=True, show_progress_bar=False
        )
    )


def words(name: str) -> str:
    """A name such as `wasBornIn`, `born_in` or `/people/born_in` as plain words."""
    name = re.sub(r"^\w+://.*[/#]", "", name)
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


@cache
def load(encoder: str) -> Any:
    """The `SentenceTransformer` of this name or folder, loaded once."""
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(encoder)
    except (OSError, ValueError) as error:
        raise KGPlatformError(
            f"Could not load the sentence encoder {encoder}. Check the name and the network, or "
            "give a folder with --encoder."
        ) from error
