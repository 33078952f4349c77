"""How well a path of relations, put into words, says what a question says.

A path earns what its relations account for among the question's keywords, and pays for each step.
Every step also needs a keyword of its own, its anchor. English nests outward from the topic, as in
`the capitals of the neighbours of Chad`, so anchors should come in that order, and their grammar
says which way to follow each relation.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from heapq import nlargest
from itertools import combinations, pairwise, product
from typing import NamedTuple, Self

import numpy as np

from kgplatform.learning.triples import Doubles
from kgplatform.questions.lexicon import PART, Relations
from kgplatform.questions.walks import Steps
from kgplatform.questions.words import AUXILIARIES, FUNCTION_WORDS, SHARING, Question, Span, stem
from kgplatform.retrieval.steps import Step

# The terms of a path's score
NOISE = 0.13  # likeness up to this is chance, and earns nothing
STEP = 0.28  # the cost of each step but the first
ANCHOR = 0.34  # what a step earns of its anchor's likeness
NESTED = 0.22  # and more, if the anchor nests
DIRECTION = 0.08  # earned or lost by going with or against the anchor's grammar
SHARED = 0.6  # earned by a step back that has a word such as `same` for its anchor
UNSHARED = 0.2  # the cost of ending on a step back without one
DISORDER = 0.2  # the cost of two anchors out of order
WRONG_SIDE = 0.05  # the cost of beginning on the side of the topic that binds less tightly

# Degrees of likeness
FAINT = 0.15  # the least for an anchor of a path of several steps
LEAST = 0.25  # the least for a path's best keyword
FAIR = 0.35
PLAIN = 0.72

STAND_IN = 0.65  # how far a word that stands for another is trusted
FOCUS = {"when": ("date",), "where": ("place",)}
STANDS_FOR: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["kind", "sort", "typ"], ("category", "genre")),
    **dict.fromkeys(["about", "describ"], ("subject", "tag")),
}
"""Ways of asking, by their stems, and what a schema calls the thing that they ask for."""


class Keyword(NamedTuple):
    word: str
    place: int
    """In words from the topic: negative before it."""
    is_noun: bool = True
    of_topic: bool = True
    """Whether what stands nearer to the topic is this word's subject, or its owner."""
    nests: bool = False
    """Whether it stands as `son` does in `the son of X` or `X's son`, which suggests a step."""

    @property
    def readings(self) -> dict[str, float]:
        """What to compare with relations, and how far to trust each."""
        others = FOCUS.get(self.word) or STANDS_FOR.get(stem(self.word), ())
        own = {} if self.word in FUNCTION_WORDS else {self.word: 1.0}
        return dict.fromkeys(others, STAND_IN) | own


class Anchor(NamedTuple):
    worth: float
    keyword: Keyword | None
    """None for a word such as `same`."""


class Frame(NamedTuple):
    """A question's words on either side of its topic, with `it` for any other name."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    given: frozenset[str] = frozenset()
    """The relations of those other names, which account for some keywords whatever the path."""
    types: frozenset[tuple[str, str | None]] = frozenset()
    """Words that name a type near the topic, each with any relation that alone leads to one."""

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
            if word in FOCUS or stem(word) in STANDS_FOR:
                yield Keyword(word, i - topic)
            elif word and word not in FUNCTION_WORDS:
                yield Keyword(word, i - topic, *_grammar(words, i, topic))

    @property
    def begins_after(self) -> bool:
        """In `the age of X's son`, the first step comes after the topic."""
        if not (self.before and self.after):
            return not self.before
        following = self.after[0]
        return following == "'s" or (following not in FUNCTION_WORDS and self.before[-1] != "by")


class Phrasing:
    """Scores paths for one frame, which many questions may share."""

    def __init__(self, frame: Frame, relations: Relations) -> None:
        self._frame, self._relations, self._keywords = frame, relations, list(frame.keywords)
        self._shares = not SHARING.isdisjoint(frame.before + frame.after)
        self._likeness = _likeness(self._keywords, dict(frame.types), relations)
        self._given = [relations.numbers[id] for id in frame.given if id in relations.numbers]
        self.score, self.promise = cache(self._score), cache(self._promise)
        self.confidence = cache(self._confidence)

    def _score(self, steps: Steps) -> float:
        """Higher is better, and a path whose steps cannot all be anchored has -inf."""
        if any(step.relation not in self._relations.numbers for step in steps):
            return -np.inf
        worth, _ = self._anchored(steps)
        return float(worth + (self._covered(steps) - NOISE).sum() - STEP * (len(steps) - 1))

    def _promise(self, steps: Steps) -> float:
        """About the most that a path could score with one more step."""
        if self._likeness[:, self._columns(steps)[0]].max() < FAINT:
            return -np.inf
        best = np.maximum(self._likeness.max(axis=1), NOISE)
        uncovered = best - self._covered(steps)
        spare = np.append(np.sort(best)[: -len(steps)], best[uncovered > 0]).max(initial=0)
        anchor = max((ANCHOR + NESTED) * spare + DIRECTION, SHARED * self._shares)
        return float(self.score(steps) + uncovered.sum() + anchor + UNSHARED - STEP)

    def _confidence(self, steps: Steps) -> float:
        """From 0 to 1: how like its keywords a path is, or 0 if it would be a guess.

        It would be if it is like no keyword, or if a keyword means a relation that it lacks. The
        less literal the path, the less clearly that keyword need mean it.
        """
        own = self._likeness[:, self._columns(steps)].max(axis=0)
        best, covered = self._likeness.max(axis=1), self._covered(steps)
        lacking = best[covered < best - LEAST].max(initial=0)
        if own.max() < LEAST or lacking > (PLAIN if own.max() >= PART else FAIR):
            return 0.0
        # Two causes for doubt: `X's spouse` may be read backwards, but not `X's child`; and `when
        # was X born` is much like `place of birth`.
        taken = self._anchored(steps)[1]
        is_backwards = any(word.nests and not self._agrees(word, step) for step, word in taken)
        unsaid = (w.word for w, like in zip(self._keywords, covered, strict=True) if like < FAINT)
        return min(float(own.mean()), FAIR if is_backwards or "when" in unsaid else 1.0)

    def _columns(self, steps: Steps) -> list[int]:
        return [self._relations.numbers[step.relation] for step in steps]

    def _covered(self, steps: Steps) -> Doubles:
        """For each keyword, how well the path accounts for it."""
        columns = self._given + self._columns(steps)
        return np.asarray(self._likeness[:, columns].max(axis=1, initial=NOISE))

    def _anchored(self, steps: Steps) -> tuple[float, list[tuple[Step, Keyword]]]:
        """The best choice of anchors, and its worth."""
        best: tuple[float, list[tuple[Step, Keyword]]] = -np.inf, []
        for anchors in product(*(self._anchors(steps, hop) for hop in range(len(steps)))):
            taken = [(step, word) for step, (_, word) in zip(steps, anchors, strict=True) if word]
            costs = (self._clash(*one, *other) for one, other in combinations(taken, 2))
            best = max(best, (sum(anchor.worth for anchor in anchors) - sum(costs), taken))
        return best

    def _anchors(self, steps: Steps, hop: int) -> Iterator[Anchor]:
        """The likeliest anchors of one step."""
        step = steps[hop]
        is_back = hop > 0 and step == steps[hop - 1].back
        if is_back and self._shares and not any(a == b.back for a, b in pairwise(steps[:hop])):
            yield Anchor(SHARED, None)
            return
        cost = UNSHARED * (is_back and hop == len(steps) - 1)
        likeness = self._likeness[:, self._relations.numbers[step.relation]].tolist()
        for like, word in nlargest(3, zip(likeness, self._keywords, strict=True)):
            if len(steps) == 1 or (like >= FAINT and (step.forward or word.word not in FOCUS)):
                direction = DIRECTION if self._agrees(word, step) else -DIRECTION
                yield Anchor((ANCHOR + NESTED * word.nests) * like + direction - cost, word)

    def _clash(self, step: Step, earlier: Keyword, next_step: Step, later: Keyword) -> float:
        """The cost of anchoring two steps, in this order, to these keywords."""
        stems = {stem(earlier.word), stem(later.word)}
        names = (self._relations.stems[n] for n in self._columns((step, next_step)))
        is_one_name = len(stems) == 2 and step != next_step.back and any(map(stems.issubset, names))
        if earlier == later or earlier.word in FOCUS or is_one_name:
            return np.inf
        if (earlier.place > 0) == (later.place > 0):
            return DISORDER * (abs(earlier.place) > abs(later.place))
        return WRONG_SIDE * ((earlier.place > 0) != self._frame.begins_after)

    def _agrees(self, keyword: Keyword, step: Step) -> bool:
        """`directed by` turns the verb `directed` around, as `capital of` does the noun."""
        wording = self._relations.wordings[self._relations.numbers[step.relation]]
        is_turned = wording.endswith(" of" if keyword.is_noun else " by")
        return step.forward == (keyword.of_topic != is_turned)


def _likeness(
    keywords: list[Keyword], types: dict[str, str | None], relations: Relations
) -> Doubles:
    """[keywords, relations]"""
    table = np.zeros((len(keywords), len(relations.ids)))
    stems = {stem(keyword.word) for keyword in keywords}
    spelt_out = [n for n, name in enumerate(relations.stems) if len(name) > 1 and name <= stems]
    for row, keyword in zip(table, keywords, strict=True):
        readings = keyword.readings.items()
        row[:] = np.max([trust * relations.likeness(text) for text, trust in readings], axis=0)
        row[[n for n in spelt_out if stem(keyword.word) in relations.stems[n]]] = 1
        if keyword.word in types:  # `countries` is then no hint of `continent`
            row[row < PART] = 0
            if (leads := relations.numbers.get(types[keyword.word] or "")) is not None:
                row[leads] = max(row[leads], LEAST)
    return table


def _grammar(words: tuple[str, ...], i: int, topic: int) -> tuple[bool, bool, bool]:
    """A keyword's `is_noun`, `of_topic` and `nests`."""
    if words[i - 1] == "'s":  # X's capital
        return True, True, True
    if words[i + 1] in ("of", "for"):  # the capital of X; what is X the capital of
        return True, i < topic, i < topic
    if words[i + 1] != "by" and not AUXILIARIES.isdisjoint(words[i:topic]):  # what city is X in
        return True, True, False
    return False, (i > topic) != (words[i + 1] == "by"), False  # X directed; directed by X
