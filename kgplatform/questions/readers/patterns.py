"""Splitting a question into a mention and a pattern, and revising the split (Hao et al., 2018)."""

import zlib
from collections.abc import Container, Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from kgplatform.questions.readers.batch import Question
from kgplatform.questions.readers.encoder import TOPIC, over_words
from kgplatform.questions.words import keys
from kgplatform.store.snapshot import Integers

FEATURES = 1 << 14
ALTERNATIVES = 3  # the splits that revising looks at

Words = tuple[str, ...]


class Split(NamedTuple):
    words: Words
    start: int
    stop: int

    @property
    def mention(self) -> Words:
        return self.words[self.start : self.stop]

    @property
    def pattern(self) -> str:
        return " ".join([*self.words[: self.start], TOPIC, *self.words[self.stop :]])


def words_of(text: str) -> Words:
    return keys(text) or ("",)


def known_split(question: Question) -> Split | None:
    """The stretch of an example that its topic's name covers, if any of the name is there."""
    words, name = words_of(question.text), keys(" ".join(question.mentions[:1]))
    blocks = SequenceMatcher(None, words, name).get_matching_blocks()[:-1]
    if not blocks:
        return None
    start, stop = blocks[0].a, blocks[-1].a + blocks[-1].size
    if stop - start > len(name) + 1:  # a small word of the name also stands elsewhere
        longest = max(blocks, key=lambda block: block.size)
        start, stop = longest.a, longest.a + longest.size
    return Split(words, start, stop)


def revise(splits: Sequence[Split], patterns: Container[str]) -> Split:
    """The likeliest split whose pattern was seen in training, or else the likeliest."""
    return next((split for split in splits if split.pattern in patterns), splits[0])


class Bags(nn.EmbeddingBag):
    """Vectors for phrases, from hashed words or character trigrams: no vocabulary is kept."""

    def __init__(self, dim: int, by_characters: bool = False) -> None:
        super().__init__(FEATURES, dim, mode="mean")
        nn.init.normal_(self.weight, std=0.3)
        self._by_characters = by_characters

    def of(self, phrases: Iterable[Words]) -> Tensor:
        bags = [_features(phrase, self._by_characters) for phrase in phrases]
        features = np.concatenate([np.empty(0, np.int64), *bags])
        offsets = np.cumsum([0, *map(len, bags)])[:-1]
        return self.forward(
            *(torch.tensor(x, device=self.weight.device) for x in (features, offsets))
        )


class Extractor(nn.Module):
    """A recurrent tagger over words and their characters, which scores each span as a mention."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.words, self.characters = Bags(dim // 2), Bags(dim // 2, by_characters=True)
        self.recurrent = nn.GRU(dim, dim, batch_first=True, bidirectional=True)
        self.ends = nn.Linear(2 * dim, 2)

    def forward(self, questions: Sequence[Words]) -> Tensor:
        """[questions, first word, last word] log-probabilities."""
        flat = [(word,) for words in questions for word in words]
        # Most names are new at test time, so it must not lean on knowing a word.
        known = nn.functional.dropout1d(self.words.of(flat), 0.2, self.training)
        vectors = torch.cat([known, self.characters.of(flat)], dim=1)
        lengths = torch.tensor([len(words) for words in questions])
        padded = pad_sequence(list(vectors.split(lengths.tolist())), batch_first=True)
        first, last = self.ends(over_words(self.recurrent, padded, lengths)).unbind(dim=2)
        places = torch.arange(padded.shape[1])
        possible = (places[:, None] <= places) & (places < lengths[:, None, None])
        logits: Tensor = first[:, :, None] + last[:, None]
        logits = logits.masked_fill(~possible.to(logits.device), -1e9)
        return logits.flatten(1).log_softmax(dim=1).view_as(logits)

    def loss(self, splits: Sequence[Split]) -> Tensor:
        chances = self.forward([split.words for split in splits])
        starts, lasts = [s.start for s in splits], [s.stop - 1 for s in splits]
        return -chances[range(len(splits)), starts, lasts].mean()

    def extract(self, questions: Sequence[Words]) -> list[list[Split]]:
        """Each question's plausible splits, the likeliest first."""
        chances = self.forward(questions)
        width, flat = chances.shape[1], chances.flatten(1)
        values, places = (best.tolist() for best in flat.topk(min(ALTERNATIVES, flat.shape[1])))
        return [
            [
                Split(words, place // width, place % width + 1)
                for value, place in zip(scores, spans, strict=True)
                if value > scores[0] - 3
            ]
            for words, scores, spans in zip(questions, values, places, strict=True)
        ]


@lru_cache(1 << 17)
def _features(phrase: Words, by_characters: bool) -> Integers:
    text = f"<{' '.join(phrase)}>"
    parts = [text[n : n + 3] for n in range(len(text) - 2)] if by_characters else phrase
    return np.array([zlib.crc32(part.encode()) % FEATURES for part in parts], np.int64)
