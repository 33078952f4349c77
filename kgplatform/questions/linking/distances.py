"""Hops between candidates, in the graph in which each fact passes through its relation's node.

So an entity is 1 from its relations, 2 from its neighbours, 3 from their relations and 4 from
theirs, and two relations are 2 apart if they meet at an entity.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from kgplatform.learning.triples import Doubles
from kgplatform.questions.linking.phrases import Phrase
from kgplatform.retrieval.steps import Surroundings
from kgplatform.store.snapshot import Integers

FAR = 6
SAMPLED = 3  # neighbours by each relation that the question may name
PLAUSIBLE = -1.0


class Lists(NamedTuple):
    """The candidates of all of a question's phrases, one list after another."""

    phrase: Integers
    rank: Integers
    score: Doubles
    other_type: Doubles
    """The best score of its phrase as the other type."""
    is_entity: Doubles
    degree: Doubles
    """An entity's neighbours; 0 for a relation."""
    hops: Doubles  # [candidates, candidates]


def prepare(questions: Sequence[Sequence[Phrase]], around: Surroundings) -> None:
    """Fetch, in two round trips, all that `measure` needs for these questions' phrases."""
    around.fetch(node for phrases in questions for node in _nodes(phrases))
    around.fetch(
        other
        for phrases in questions
        for node in _nodes(phrases)
        for other in _onward(node, _plausible(phrases), around)
    )


def measure(phrases: Sequence[Phrase], around: Surroundings) -> Lists:
    plausible, nodes = _plausible(phrases), _nodes(phrases)
    onward = {node: list(_onward(node, plausible, around)) for node in nodes}
    own = {node: {step.relation for step in around[node]} for node in nodes.union(*onward.values())}
    beyond = {node: set().union(*map(own.__getitem__, onward[node])) for node in nodes}
    neighbours = {node: set().union(*around[node].values()) for node in nodes}

    def hops(one: int | str, other: int | str) -> int:
        match one, other:
            case int(one), int(other):
                shared = not neighbours[one].isdisjoint(neighbours[other])
                return 2 if other in neighbours[one] else 4 if shared else FAR
            case (int(node), str(relation)) | (str(relation), int(node)):
                return 1 if relation in own[node] else 3 if relation in beyond[node] else FAR
        return 2 if any(one in met and other in met for met in own.values()) else FAR

    rows = [(n, *each) for n, phrase in enumerate(phrases) for each in enumerate(phrase.candidates)]
    table = np.zeros((len(rows), len(rows)))
    for i, (phrase, _, candidate) in enumerate(rows):
        for j, (earlier, _, other) in enumerate(rows[:i]):
            if earlier != phrase:
                table[i, j] = table[j, i] = hops(candidate.target, other.target)
    targets = [candidate.target for _, _, candidate in rows]
    return Lists(
        phrase=np.array([phrase for phrase, _, _ in rows], np.int64),
        rank=np.array([rank for _, rank, _ in rows], np.int64),
        score=np.array([candidate.score for _, _, candidate in rows]),
        other_type=np.array([phrases[phrase].other_score for phrase, _, _ in rows]),
        is_entity=np.array([isinstance(target, int) for target in targets], float),
        degree=np.array([len(neighbours[t]) if isinstance(t, int) else 0 for t in targets], float),
        hops=table,
    )


def _nodes(phrases: Sequence[Phrase]) -> set[int]:
    return {int(each.target) for phrase in phrases if phrase.is_entity for each in phrase.entities}


def _plausible(phrases: Sequence[Phrase]) -> set[int | str]:
    lists = (phrase.relations for phrase in phrases if not phrase.is_entity)
    return {each.target for ranked in lists for each in ranked if each.score > PLAUSIBLE}


def _onward(node: int, relations: set[int | str], around: Surroundings) -> Iterator[int]:
    for step, others in around[node].items():
        if step.relation in relations:
            yield from islice(others, SAMPLED)
