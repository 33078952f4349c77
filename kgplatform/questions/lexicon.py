"""What a pretrained sentence model knows of words: what they mean, and how rare they are."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain

import numpy as np

from kgplatform.learning import text
from kgplatform.learning.triples import Floats
from kgplatform.loaders.contents import Relation
from kgplatform.questions.words import FUNCTION_WORDS, stem

REMEMBERED = 100_000  # phrases
RAREST = 14.0  # nats: one word in a million
FRAMES = ("{}", "what is the {} of it?")
"""Alone, a word is like those of its form; in a question, like those that ask the same."""
BACKGROUND = range(100, 7000, 100)  # ranks of ordinary words
KINDRED = 0.8  # the least likeness of a relation to a word with the stem of its name
PART = 0.7  # or of one of its name's words


class Lexicon:
    def __init__(self, encoder: str) -> None:
        self._encoder = encoder
        self._tokenizer = text.load(encoder).tokenizer
        self._commonest = self._pieces("the")[0]
        pieces = [(self._commonest + rank) % len(self._tokenizer) for rank in BACKGROUND]
        self._centre = self._encode([self._tokenizer.decode([p]) for p in pieces]).mean(axis=0)
        self._vectors: dict[str, Floats] = {}
        self.rarity = lru_cache(REMEMBERED)(self._rarity)

    def vectors(self, phrases: Iterable[str]) -> Floats:
        """[phrases, dim], of length 1, and centred so that unrelated words have a cosine near 0.

        Those that are new are encoded together, and remembered.
        """
        phrases = list(phrases)
        known = self._vectors = self._vectors if len(self._vectors) < REMEMBERED else {}
        if new := list(dict.fromkeys(phrase for phrase in phrases if phrase not in known)):
            centred = self._encode(new) - self._centre
            known.update(zip(new, centred / np.linalg.norm(centred, axis=1)[:, None], strict=True))
        return np.array([known[phrase] for phrase in phrases])

    def _encode(self, phrases: list[str]) -> Floats:
        framed = [frame.format(phrase) for phrase in phrases for frame in FRAMES]
        return text.encode(framed, self._encoder).reshape(len(phrases), -1)

    def _rarity(self, word: str) -> float:
        """About -log p(word), by Zipf's law: a tokenizer numbers its pieces by frequency."""
        if word in FUNCTION_WORDS:
            return 2.0
        ranks = (max(piece - self._commonest, 100) for piece in self._pieces(word))
        return min(max(sum(map(math.log, ranks)), 2.0), RAREST)

    def _pieces(self, word: str) -> list[int]:
        return list(self._tokenizer.encode(word, add_special_tokens=False))


class Relations:
    """A graph's relations put into words."""

    def __init__(self, relations: Sequence[Relation], lexicon: Lexicon) -> None:
        self.ids = [relation.id for relation in relations]
        self.numbers = {id: number for number, id in enumerate(self.ids)}
        self.wordings = list(map(_wording, relations))
        self._lexicon = lexicon
        self.stems = [frozenset(map(stem, _content(wording))) for wording in self.wordings]
        texts = list(map(_texts, relations, self.wordings))
        self._starts = np.cumsum([0, *map(len, texts)])[:-1]
        self._vectors = lexicon.vectors(chain.from_iterable(texts))
        self.likeness = lru_cache(REMEMBERED // 10)(self._likeness)

    def _likeness(self, phrase: str) -> Floats:
        """How like a phrase each relation is, up to 1.

        A word that is like many of them, as `film` is in a graph of films, names none.
        """
        if not self.ids:
            return np.empty(0, np.float32)
        cosines = self._vectors @ self._lexicon.vectors([phrase])[0]
        cosines = np.maximum.reduceat(cosines, self._starts)
        usual = max(np.sort(cosines)[-max(len(cosines) // 3, 4)], 0) if len(cosines) > 4 else 0
        root = stem(phrase)  # and a `screenwriter` writes
        roots = {root[i:] for i in range(len(root)) if i == 0 or 3 < i < len(root) - 3}
        kindred = [
            0 if roots.isdisjoint(stems) else KINDRED if len(stems) == 1 else PART
            for stems in self.stems
        ]
        return np.array(np.maximum((cosines - usual) / max(1 - usual, 0.1), kindred), np.float32)


@cache
def lexicon_of(encoder: str) -> Lexicon:
    return Lexicon(encoder)


@lru_cache(16)
def relations_of(relations: frozenset[Relation], encoder: str) -> Relations:
    return Relations(sorted(relations, key=lambda relation: relation.id), lexicon_of(encoder))


def _wording(relation: Relation) -> str:
    """Of a name such as `/people/person/place_of_birth`, the last part says the most."""
    name = relation.name or relation.id
    if text.words(name) == text.words(relation.id):
        name = re.split(r"[/#.:]|__", relation.id)[-1]
    return text.words(name) or relation.id


def _texts(relation: Relation, wording: str) -> list[str]:
    whole = text.words(relation.name or relation.id) or wording
    return list(dict.fromkeys(" ".join(_content(each)) for each in (wording, whole)))


def _content(wording: str) -> list[str]:
    words = wording.split()
    return [word for word in words if word not in FUNCTION_WORDS] or words
