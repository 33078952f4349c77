"""The words that a model knows, and those that one input lends it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kgplatform.generation import words

Tokens = NDArray[np.int64]

SPECIAL = ("<pad>", "<unknown>", "<start>", "<end>", "<copied>")
PAD, UNKNOWN, START, END, COPIED = range(len(SPECIAL))


class Vocabulary:
    """A model reads all its words, in any case, and can write the first `spoken` of them."""

    def __init__(self, spellings: Sequence[str], spoken: int) -> None:
        self.spellings, self.spoken = list(spellings), spoken
        self._tokens = {word.lower(): token for token, word in enumerate(spellings)}

    @classmethod
    def of(
        cls, texts: Iterable[Sequence[str]], fewest: int, most: int, read: Iterable[str] = ()
    ) -> Self:
        """It speaks the `most` words that are in the most texts, and in at least `fewest`.

        Each is spelt as it usually is within a sentence.
        """
        counts, spelt = Counter[str](), Counter[str]()
        for text in texts:
            counts.update(dict.fromkeys(map(str.lower, text), 1))
            spelt.update(b for a, b in pairwise(text) if a not in words.STOPS)
        usual = {word.lower(): word for word, _ in reversed(spelt.most_common())}
        spoken = [word for word, count in counts.most_common(most) if count >= fewest]
        known = [usual.get(word, word) for word in dict.fromkeys([*spoken, *read])]
        return cls([*SPECIAL, *known], len(SPECIAL) + len(spoken))

    def __len__(self) -> int:
        return len(self.spellings)

    def __getitem__(self, word: str) -> int:
        return self._tokens.get(word.lower(), UNKNOWN)

    def read(self, text: Sequence[str]) -> Tokens:
        """There is always a token, so that attention has something to attend to."""
        return np.array([self[word] for word in text] or [UNKNOWN])


class Loans:
    """What can be copied from one input. A loan's token comes after those that are spoken."""

    def __init__(self, vocabulary: Vocabulary, names: Sequence[str] = ()) -> None:
        """Each of `names` is one token, whatever words it has."""
        self._vocabulary, self._spellings = vocabulary, list(names)
        self._tokens: dict[str, int] = {}

    def lend(self, word: str) -> int:
        """The token that copying this word gives."""
        if (token := self.find(word)) == UNKNOWN:
            token = self._tokens[word.lower()] = self._vocabulary.spoken + len(self._spellings)
            self._spellings.append(word)
        return token

    def find(self, word: str) -> int:
        token = self._vocabulary[word]
        is_spoken = UNKNOWN < token < self._vocabulary.spoken
        return token if is_spoken else self._tokens.get(word.lower(), UNKNOWN)

    def spell(self, tokens: Iterable[int]) -> str:
        spoken = self._vocabulary.spoken
        return words.join(
            (self._vocabulary.spellings[token], False)
            if token < spoken
            else (self._spellings[token - spoken], True)
            for token in tokens
        )
