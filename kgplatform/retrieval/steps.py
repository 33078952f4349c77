"""Where relations lead from the nodes that a walk has come to."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kgplatform.store.entities import chunks
from kgplatform.store.graph import StoredGraph

WIDEST = 10_000  # neighbours by one step from one node
BATCH = 5000


class Step(NamedTuple):
    relation: str
    forward: bool
    """From head to tail."""

    @property
    def back(self) -> "Step":
        return Step(self.relation, not self.forward)


Fan = dict[Step, dict[int, float | None]]
"""For each step from a node, its neighbours: with None by a fact, or a guess's confidence."""


class Surroundings:
    """The steps from nodes, each fetched once. It holds node numbers, so it serves one call."""

    def __init__(self, graph: StoredGraph, predicted: bool = False) -> None:
        self.graph, self.predicted = graph, predicted
        self.cut: set[tuple[int, Step]] = set()
        """The steps that have more neighbours than were fetched."""
        self._fans: dict[int, Fan] = {}

    def __getitem__(self, node: int) -> Fan:
        return self._fans[node]

    def fetch(self, nodes: Iterable[int]) -> None:
        for chunk in chunks(list(set(nodes) - self._fans.keys()), BATCH):
            [(rows,)] = self.graph.read(
                "retrieval/steps", nodes=chunk, cap=WIDEST, predicted=self.predicted
            )
            fans: dict[int, Fan] = defaultdict(dict)
            # Facts come last, so that they replace any guess of the same.
            for node, relation, forward, edges, others, confidences in sorted(
                rows, key=lambda row: (not row[5], row[1], row[2])
            ):
                step = Step(relation, forward)
                fans[node].setdefault(step, {}).update(
                    zip(others, confidences, strict=True) if confidences else dict.fromkeys(others)
                )
                if edges > WIDEST:
                    self.cut.add((node, step))
            self._fans |= {node: fans[node] for node in chunk}
