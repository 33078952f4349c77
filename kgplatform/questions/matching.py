"""Answering with no training: the path from the topic that the question's words fit best."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from kgplatform.questions.lexicon import lexicon_of, relations_of
from kgplatform.questions.phrasing import Frame, Phrasing
from kgplatform.questions.walks import Path, Steps
from kgplatform.retrieval.steps import Surroundings

MOST_HOPS = 3
BEAM = 4  # paths to extend at each hop
SAMPLED = 100  # nodes at the end of each, whose relations show how it can go on


class Posed(NamedTuple):
    topic: int
    frame: Frame


class Fit(NamedTuple):
    path: Path
    score: float
    """From 0 to 1."""


def match(questions: Sequence[Posed], around: Surroundings, encoder: str) -> list[Fit | None]:
    """Each question's best path, unless nothing fits. One round trip a hop serves them all."""
    graph, lexicon = around.graph, lexicon_of(encoder)
    around.fetch(topic for topic, _ in questions)
    seen = {step.relation for topic, _ in questions for step in around[topic]}
    relations = relations_of(frozenset(map(graph.relation, {*graph.recorded, *seen})), encoder)
    frames = {frame for _, frame in questions}
    lexicon.vectors(text for frame in frames for word in frame.keywords for text in word.readings)
    phrasing = cache(lambda frame: Phrasing(frame, relations))

    searches = [_Search(topic, phrasing(frame)) for topic, frame in questions]
    for _ in range(MOST_HOPS):
        around.fetch(node for each in searches for ends in each.open.values() for node in ends)
        for search in searches:
            search.extend(around)
    return [search.fit for search in searches]


class _Search:
    """A beam search over sequences of steps, which tries only those that the graph can take."""

    def __init__(self, topic: int, phrasing: Phrasing) -> None:
        self._topic, self._phrasing = topic, phrasing
        self._found: list[Steps] = []
        self.open: dict[Steps, list[int]] = {(): [topic]}

    @property
    def fit(self) -> Fit | None:
        best = max(self._found, key=self._phrasing.score, default=())
        confidence = self._phrasing.confidence(best) if best else 0
        return Fit(Path(self._topic, best), confidence) if confidence else None

    def extend(self, around: Surroundings) -> None:
        ends: dict[Steps, dict[int, object]] = defaultdict(dict)
        for steps, nodes in self.open.items():
            for node in nodes:
                for step, others in around[node].items():
                    if len(reached := ends[*steps, step]) <= SAMPLED:
                        reached.update(islice(others.items(), SAMPLED + 1))
        for steps, reached in ends.items():
            if len(steps) > 1:
                reached.pop(self._topic, None)
        ranked = sorted(filter(ends.get, sorted(ends)), key=self._phrasing.promise, reverse=True)
        self._found += [steps for steps in ranked if self._phrasing.score(steps) > -math.inf]
        best = max(map(self._phrasing.score, self._found), default=0.0)
        self.open = {
            steps: list(ends[steps])[:SAMPLED]
            for steps in ranked[:BEAM]
            if len(steps) < MOST_HOPS and self._phrasing.promise(steps) > best
        }
