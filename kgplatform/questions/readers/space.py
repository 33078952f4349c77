"""A graph's ComplEx space, as EmbedKGQA is handed it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kgplatform.learning.runs import Arrays, pack, unpack
from kgplatform.learning.triples import Floats, Mask
from kgplatform.retrieval import pairs
from kgplatform.retrieval.atlas import Atlas
from kgplatform.store import entities
from kgplatform.store.entities import ABSENT
from kgplatform.store.snapshot import Integers


@dataclass(frozen=True, eq=False)
class Space:
    ids: list[str]
    vectors: Floats
    """A row an entity: real and imaginary parts in turn."""

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(unpack(arrays["ids"]), arrays["vectors"])

    def arrays(self) -> Arrays:
        return {"ids": pack(self.ids), "vectors": self.vectors}

    @cached_property
    def rows(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self.ids)}


class Numbering:
    """Between a space's rows and an atlas's nodes. The graph may have gained or lost some since."""

    def __init__(self, space: Space, atlas: Atlas) -> None:
        self._space, self._graph = space, atlas.graph
        self._rows: dict[int, int] = {}

    def rows(self, members: Integers) -> tuple[Mask, Integers, Integers]:
        """Which members have a vector, and for those their questions and their rows."""
        owners, nodes = pairs.unpack(members)
        if new := set(nodes.tolist()).difference(self._rows):
            found = entities.identify(self._graph, list(new))
            rows = (self._space.rows.get(id, ABSENT) for id in found.ids)
            self._rows |= dict.fromkeys(new, ABSENT) | dict(zip(found.nodes, rows, strict=True))
        listed = np.array([self._rows[node] for node in nodes.tolist()], np.int64)
        known = listed != ABSENT
        return known, owners[known], listed[known]

    def members(self, rows: Integers) -> Integers:
        """The members at some [questions, count] rows."""
        distinct, places = np.unique(rows, return_inverse=True)
        nodes = entities.find(self._graph, [self._space.ids[row] for row in distinct])
        self._rows |= zip(nodes.tolist(), distinct.tolist(), strict=True)
        return pairs.of_sets([own[own != ABSENT] for own in nodes[places]])
