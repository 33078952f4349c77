"""Where in a passage the words of a question are."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kgplatform.generation import words

SPAN = 12  # words; the best length of those tried on NarrativeQA's validation questions
BESIDE = 0.3  # of a sentence's score goes to the next and to the last

words_of = lru_cache(64)(words.split)


def matches(passage: str, question: str) -> NDArray[np.bool_]:
    """[content words of the question, words of the passage]: whether they share a form."""
    length, places = _index(passage)
    asked = list(dict.fromkeys(filter(words.is_content, words.lowered(question))))
    found = np.zeros((len(asked), length), bool)
    for row, word in zip(found, asked, strict=True):
        row[[place for form in words.forms(word) for place in places.get(form, ())]] = True
    return found


def nearby(found: NDArray[np.bool_], width: int) -> NDArray[np.bool_]:
    """As `matches`, for the `width` words around each word."""
    totals = np.pad(found, [(0, 0), (width // 2 + 1, (width - 1) // 2)]).cumsum(1)
    return totals[:, width:] > totals[:, :-width]


def rarity(found: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each question word's share of the question. One that is all over the passage says little."""
    weights: NDArray[np.float64] = 1 / np.sqrt(found.sum(1).clip(1))
    weights /= weights.sum()
    return weights


def excerpt(text: Sequence[str], found: NDArray[np.bool_], length: int) -> NDArray[np.int64]:
    """The places of `length` words, from the sentences that best match or lie beside those."""
    opens = np.array([True, *(word in words.STOPS for word in text[:-1])])
    scores = rarity(found) @ np.logical_or.reduceat(found, np.flatnonzero(opens), axis=1)
    scores = np.convolve(scores, [BESIDE, 1, BESIDE])[1:-1]
    return np.sort(np.argsort(-scores[opens.cumsum() - 1], kind="stable")[:length])


def best_span(passage: str, question: str, width: int = SPAN) -> str:
    """The span that holds the most of the question's words: the answer to beat."""
    middle = int(nearby(matches(passage, question), width).sum(0).argmax())
    return " ".join(words_of(passage)[max(middle - width // 2, 0) :][:width])


@lru_cache(64)
def _index(passage: str) -> tuple[int, dict[str, list[int]]]:
    places: dict[str, list[int]] = {}
    for place, word in enumerate(words_of(passage)):
        for form in words.forms(word.lower()):
            places.setdefault(form, []).append(place)
    return len(words_of(passage)), places
