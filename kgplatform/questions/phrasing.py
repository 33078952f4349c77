"""How well a path of relations, put into words, says what a question says.

A path earns what its relations account for among the question's keywords, and pays for each step.
Every step also needs a keyword of its own, its anchor. English nests outward from the topic, as in
`the capitals of the neighbours of Chad`, so anchors should come in that order, and their grammar
says which way to follow each relation.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, pairwise, product
from typing import NamedTuple, Self

import numpy as np

from kgplatform.learning.triples import Doubles
from kgplatform.questions.lexicon import Relations
from kgplatform.questions.walks import Steps
from kgplatform.questions.words import AUXILIARIES, FUNCTION_WORDS, SHARING, Question, Span, stem
from kgplatform.retrieval.steps import Step

NOISE = 0.13  # likeness up to this is chance
ANCHOR = 0.34  # of an anchor's likeness
STEP = 0.28  # the cost of each step but the first
DISORDER = 0.2  # of two anchors on one side of the topic
WRONG_SIDE = 0.05  # of beginning on the side that binds less tightly
DIRECTION = 0.08
NESTED = 0.22
SHARED = 0.6  # what a word such as `same` is worth, as the anchor of a step back
UNSHARED = 0.2  # the cost of ending on a step back without one
LEAST = 0.25  # likeness of a path's best keyword
PLAIN = 0.7  # a keyword so like a relation plainly names it

STANDS_FOR = {
    "when": ("date",),
    "wher": ("place",),
    **dict.fromkeys(["kind", "sort", "typ"], ("category", "genre")),
    **dict.fromkeys(["about", "describ"], ("subject", "tag")),
}
"""The stems of ways of asking, and what a schema calls the thing that they ask for."""


class Keyword(NamedTuple):
    readings: tuple[str, ...]
    place: int
    """In words from the topic: negative before it."""
    is_noun: bool
    of_topic: bool
    """Whether what stands nearer to the topic is this word's subject, or its owner."""
    nests: bool = False
    """Whether it stands as `son` does in `the son of X` or `X's son`, which suggests a step."""


class Frame(NamedTuple):
    """A question's words on either side of its topic, with `it` for any other name."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    given: frozenset[str] = frozenset()
    """The relations of those other names, which account for some keywords whatever the path."""

    @classmethod
    def of(
        cls, question: Question, topic: Span, others: Iterable[Span] = (), given: Iterable[str] = ()
    ) -> Self:
        named = {i for span in others for i in span.places}
        words = ["it" if i in named else key for i, key in enumerate(question.keys)]
        return cls(tuple(words[: topic.start]), tuple(words[topic.stop :]), frozenset(given))

    @property
    def keywords(self) -> Iterator[Keyword]:
        words, topic = ("", *self.before, "", *self.after, ""), len(self.before) + 1
        for i, word in enumerate(words):
            readings = (word,) if word and word not in FUNCTION_WORDS else ()
            if stem(word) in STANDS_FOR:
                yield Keyword((*readings, *STANDS_FOR[stem(word)]), i - topic, True, True)
            elif readings:
                yield Keyword(readings, i - topic, *_grammar(words, i, topic))

    @property
    def begins_after(self) -> bool:
        """In `the age of X's son`, the first step comes after the topic."""
        if not (self.before and self.after):
            return not self.before
        following = self.after[0]
        return following == "'s" or (following not in FUNCTION_WORDS and self.before[-1] != "by")


class Phrasing:
    def __init__(self, frame: Frame, relations: Relations) -> None:
        self._frame, self._relations, self._keywords = frame, relations, list(frame.keywords)
        self._shares = not SHARING.isdisjoint(frame.before + frame.after)
        self._likeness = np.zeros((len(self._keywords), len(relations.ids)))
        for row, keyword in zip(self._likeness, self._keywords, strict=True):
            row[:] = np.max(list(map(relations.likeness, keyword.readings)), axis=0)
        self._given = [relations.numbers[id] for id in frame.given if id in relations.numbers]
        self.score, self.promise = cache(self._score), cache(self._promise)

    def _promise(self, steps: Steps) -> float:
        """About the most that this path could score with one more step."""
        if self.score(steps) == -np.inf:
            return -np.inf
        best = np.maximum(self._likeness.max(axis=1), NOISE)
        anchors = sorted(best, reverse=True)[len(steps) :][:1] or [0.0]
        uncovered = best - self._covered(steps)
        gain = uncovered.sum() + (ANCHOR + NESTED) * max(
            anchors[0], best[uncovered > 0].max(initial=0)
        )
        return float(self.score(steps) + gain + SHARED * self._shares + UNSHARED + DIRECTION - STEP)

    def confidence(self, steps: Steps) -> float:
        """From 0 to 1; and 0 if the path is like no keyword, or leaves out a plain one."""
        own = self._likeness[:, self._columns(steps)]
        best = self._likeness.max(axis=1)
        if own.max() < LEAST or ((best > PLAIN) & (self._covered(steps) < best - 0.3)).any():
            return 0.0
        return float(np.clip(own.max(axis=0).mean(), 0.01, 1))

    def _columns(self, steps: Steps) -> list[int]:
        return [self._relations.numbers[step.relation] for step in steps]

    def _covered(self, steps: Steps) -> Doubles:
        """For each keyword, how well the path accounts for it."""
        columns = self._given + self._columns(steps)
        return np.asarray(self._likeness[:, columns].max(axis=1, initial=NOISE))

    def _score(self, steps: Steps) -> float:
        if any(step.relation not in self._relations.numbers for step in steps):
            return -np.inf
        best = -np.inf
        for anchors in product(*(self._anchors(steps, hop) for hop in range(len(steps)))):
            places = [place for _, place in anchors if place]
            if len(set(places)) == len(places):
                disorder = sum(self._disorder(*pair) for pair in combinations(places, 2))
                best = max(best, sum(worth for worth, _ in anchors) - disorder)
        return float(best + (self._covered(steps) - NOISE).sum() - STEP * (len(steps) - 1))

    def _anchors(self, steps: Steps, hop: int) -> list[tuple[float, int]]:
        """The likeliest anchors of a step: the worth and the place of each."""
        step = steps[hop]
        is_back = hop > 0 and step == steps[hop - 1].back
        if is_back and self._shares and not any(a == b.back for a, b in pairwise(steps[:hop])):
            return [(SHARED, 0)]
        likeness = self._likeness[:, self._relations.numbers[step.relation]]
        cost = UNSHARED * (is_back and hop == len(steps) - 1)
        return [
            (
                (ANCHOR + NESTED * word.nests) * likeness[i]
                + DIRECTION * self._agrees(word, step)
                - cost,
                word.place,
            )
            for i, word in sorted(enumerate(self._keywords), key=lambda k: -likeness[k[0]])[:3]
        ]

    def _disorder(self, earlier: int, later: int) -> float:
        if (earlier > 0) == (later > 0):
            return DISORDER * (abs(earlier) > abs(later))
        return WRONG_SIDE * ((earlier > 0) != self._frame.begins_after)

    def _agrees(self, keyword: Keyword, step: Step) -> int:
        """The head of `directed by` is the object of `directed`, but the owner of `director`."""
        wording = self._relations.wordings[self._relations.numbers[step.relation]]
        forward = keyword.of_topic != (wording.endswith(" by") and not keyword.is_noun)
        return 1 if forward == step.forward else -1


def _grammar(words: tuple[str, ...], i: int, topic: int) -> tuple[bool, bool, bool]:
    """A keyword's `is_noun`, `of_topic` and `nests`."""
    if words[i - 1] == "'s":  # X's capital
        return True, True, True
    if words[i + 1] in ("of", "for"):  # the capital of X; what is X the capital of
        return True, i < topic, i < topic
    if words[i + 1] != "by" and not AUXILIARIES.isdisjoint(words[i:topic]):  # what city is X in
        return True, True, False
    return False, (i > topic) != (words[i + 1] == "by"), False  # X directed; directed by X
