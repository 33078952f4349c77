"""One hop from many nodes, in one round trip."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kgplatform.errors import KGPlatformError
from kgplatform.prefetch import at_once
from kgplatform.retrieval.view import View
from kgplatform.store import edges
from kgplatform.store.graph import StoredGraph
from kgplatform.store.snapshot import Integers

NO_CAP = 2**31 - 1
WIDE = 8  # nodes


@dataclass(frozen=True, kw_only=True)
class Reach(View):
    """How a retrieval spreads. A limit of None is no limit."""

    hops: int = 2
    direction: str = "both"
    """`both`, `out` or `in`."""
    per_node: int | None = 1000
    """The most facts to take at one entity."""
    limit: int | None = 10_000
    """The most facts in one subgraph. Those nearer to the seeds come first."""
    seed: int = 0
    """Decides which facts a limit keeps."""
    details: bool = True
    """Whether to fetch names, types, dates and weights, which tensors have no use for."""

    def __post_init__(self) -> None:
        if self.direction not in ("both", "out", "in"):
            raise KGPlatformError(f"A direction is both, out or in, not {self.direction!r}.")
        if min(self.hops, self.seed) < 0 or any(
            n is not None and n < 1 for n in (self.per_node, self.limit)
        ):
            raise KGPlatformError("Hops and seed must be at least 0, and a limit at least 1.")


class Steps(NamedTuple):
    """Edges, each beside the node from which it was taken. One may be taken from both its ends."""

    table: pa.Table
    origins: Integers
    others: Integers
    edges: Integers
    demerits: tuple[Integers, NDArray[np.uint64]]
    """The order in which a limit takes them: by relation score, then by lot."""
    cut: Integers
    """The nodes that had more edges than were taken, sorted."""


class Expander:
    def __init__(
        self, graph: StoredGraph, reach: Reach, scores: Mapping[str, float] | None = None
    ) -> None:
        self._graph, scores = graph, scores or {}
        places = {score: rank for rank, score in enumerate(sorted(scores.values(), reverse=True))}
        self._ranks = {relation: places[score] for relation, score in scores.items()}
        self._cap = min(reach.per_node or NO_CAP, reach.limit or NO_CAP)
        lottery = np.random.default_rng(reach.seed).integers(1, 2**31 - 1, 3).tolist()
        self._salt = lottery[0] * lottery[1]
        self._long_types = dict(enumerate(id for id in graph.recorded if len(id) > 16))
        self._parameters: dict[str, Any] = reach.parameters(graph) | {
            "cap": self._cap,
            "ranks": self._ranks or None,
            "lottery": lottery,
            # Only its properties say which relation a guess or a held-out fact has.
            "details": reach.details or reach.predicted or reach.held_out,
            "codes": {type: code for code, type in self._long_types.items()},
        }
        self._only = self._parameters.pop("only")
        if reach.direction != "both":
            self._only["outgoing"] = reach.direction == "out"

    def expand(self, nodes: Integers, among: Integers | None = None) -> Steps:
        """From distinct `nodes`; if `among` is given, only to those."""
        only = self._only | ({} if among is None else {"among": among.tolist()})
        ask = partial(self._ask, only or None)
        # Neo4j gives a query one core, so a wide hop goes as two at once.
        halves = [nodes[::2], nodes[1::2]] if len(nodes) >= WIDE else [nodes]
        tables, starts, cuts = zip(*at_once(ask, halves), strict=True)
        table, origins = pa.concat_tables(tables), np.concatenate(starts)
        heads, tails, numbers = (table[name].to_numpy() for name in ("head", "tail", "edge"))
        demerits = self._rank(table["relation"]), pd.util.hash_array(numbers ^ self._salt)
        cut = np.sort(np.concatenate(cuts))
        return Steps(table, origins, heads + tails - origins, numbers, demerits, cut)

    def _ask(self, only: object, nodes: Integers) -> tuple[pa.Table, Integers, Integers]:
        """The edges, the node from which each was taken, and the nodes that were cut."""
        [row] = self._graph.read(
            "retrieval/expand", nodes=nodes.tolist(), only=only, **self._parameters
        )
        table, sizes = edges.decode_groups(row, self._long_types)
        origins = np.repeat(np.array(row["origins"], np.int64), sizes)
        return table, origins, np.array(row["cut"], np.int64)

    def _rank(self, relations: pa.ChunkedArray) -> Integers:
        if not self._ranks:
            return np.zeros(len(relations), np.int64)
        ranks = pc.take(list(self._ranks.values()), pc.index_in(relations, pa.array(self._ranks)))
        return np.asarray(ranks.fill_null(len(self._ranks)))
