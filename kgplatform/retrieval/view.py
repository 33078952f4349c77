"""Which edges a retrieval sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kgplatform.loaders import dates
from kgplatform.store import edges
from kgplatform.store.graph import StoredGraph
from kgplatform.store.names import listed, resolve_relation


@dataclass(frozen=True, kw_only=True)
class View:
    """By default, every fact, and no guess or held-out fact."""

    relations: str | Sequence[str] = ()
    """Only these relations."""
    at: str | int | None = None
    """Only what holds at some time in this year, month or day. An undated fact always holds."""
    predicted: bool = False
    held_out: bool = False

    def parameters(self, graph: StoredGraph) -> dict[str, Any]:
        wanted = {"predicted": self.predicted, "test": self.held_out}
        only: dict[str, object] = {}
        if self.relations:
            only["relations"] = relation_ids(graph, listed(self.relations))
        if self.at is not None:
            only["period"] = _period(str(self.at))
        return {"also": [edges.TYPES[status] for status in wanted if wanted[status]], "only": only}


def relation_ids(graph: StoredGraph, texts: Sequence[str]) -> list[str]:
    known = graph.vocabulary(graph.recorded)
    if not {*known.ids, *known.names}.issuperset(texts):  # one may have been added with Cypher
        known = graph.vocabulary({sort.relation for sort in edges.count(graph)})
    return [known.ids[resolve_relation(known, text)] for text in texts]


def _period(text: str) -> dict[str, object]:
    date = dates.required(text)
    year, month = date // 10000 * 10000, date // 100 * 100
    last = year + 1231 if date == year else month + 31 if date == month else date
    # A fact that ended in 1995, on no known day, may hold on any day of that year.
    return {"first": date, "last": last, "vague": [year, month]}
