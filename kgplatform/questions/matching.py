"""Answering with no training: the path from the topic that the question's words fit best."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from kgplatform.learning import text
from kgplatform.questions.lexicon import lexicon_of, relations_of
from kgplatform.questions.phrasing import Frame, Phrasing
from kgplatform.questions.walks import Path, Steps
from kgplatform.questions.words import stem
from kgplatform.retrieval.steps import Surroundings
from kgplatform.store import entities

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
    lexicon.vectors(each for frame in frames for word in frame.keywords for each in word.readings)
    phrasing = cache(lambda frame: Phrasing(frame, relations))

    searches = [_Search(topic, phrasing(frame)) for topic, frame in _typed(questions, around)]
    for _ in range(MOST_HOPS):
        around.fetch(node for each in searches for ends in each.open.values() for node in ends)
        for search in searches:
            search.extend(around)
    return [search.fit for search in searches]


def _typed(questions: Sequence[Posed], around: Surroundings) -> Iterator[Posed]:
    """Note the words that name the type of a topic, or of a sample of its neighbours."""
    samples = {
        topic: {step: next(iter(others)) for step, others in around[topic].items()}
        for topic, _ in questions
    }
    nodes = set(samples).union(*(sample.values() for sample in samples.values()))
    found = entities.describe(around.graph, list(nodes))
    types: dict[int, set[str]] = defaultdict(set)
    for node, names in zip(found.nodes, found.types, strict=True):
        types[node] = {stem(text.words(str(name)).rpartition(" ")[2]) for name in names or ()}
    for topic, frame in questions:
        named: set[tuple[str, str | None]] = set()
        for word in {*frame.before, *frame.after} if types[topic] else ():
            leads = {s.relation for s, node in samples[topic].items() if stem(word) in types[node]}
            if stem(word) in types[topic]:
                named.add((word, None))
            elif leads:
                named.add((word, leads.pop() if len(leads) == 1 else None))
        yield Posed(topic, frame._replace(types=frozenset(named)))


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
        score, promise = self._phrasing.score, self._phrasing.promise
        found = [steps for steps in sorted(ends) if ends[steps] and score(steps) > -math.inf]
        self._found += found
        best = max(map(score, self._found), default=0.0)
        hopeful = [steps for steps in found if len(steps) < MOST_HOPS and promise(steps) > best]
        self.open = {steps: list(ends[steps])[:SAMPLED] for steps in nlargest(BEAM, hopeful, score)}
