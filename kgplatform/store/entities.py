"""Between entities' ids and names and the numbers of their nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.errors import KGPlatformError
from kgplatform.progress import log
from kgplatform.store.graph import StoredGraph
from kgplatform.store.names import choose
from kgplatform.store.snapshot import Integers, Vocabulary

CHUNK = 100_000
ABSENT = -1

T = TypeVar("T")


@dataclass
class Directory:
    """Entities in columns, ordered by id."""

    nodes: list[int] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    types: list[list[Any] | None] = field(default_factory=list)
    properties: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._index = pd.Index(np.array(self.nodes, np.int64))

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.ids, self.names)

    def positions(self, nodes: Sequence[int] | Integers) -> Integers:
        """Where each node stands in this directory, or ABSENT."""
        return self._index.get_indexer(pd.Index(np.asarray(nodes, np.int64)))


def chunks(items: Sequence[T], size: int = CHUNK) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def all_nodes(graph: StoredGraph) -> list[int]:
    return list(graph.read("entities/all")[0]["nodes"])


def directory(graph: StoredGraph) -> Directory:
    """All of a graph's entities."""
    nodes = all_nodes(graph)
    found = describe(graph, nodes)
    if left_out := len(nodes) - len(found.nodes):
        log.warning("Left out %d nodes of %s that have no key.", left_out, graph.name)
    if (repeated := pd.Index(found.ids).duplicated()).any():
        raise KGPlatformError(
            f"Several nodes have the id {found.ids[repeated.argmax()]!r}. Give each its own key."
        )
    return found


def describe(graph: StoredGraph, nodes: Sequence[int], *, whole: bool = False) -> Directory:
    """Those of the distinct `nodes` that are in the graph; with `whole`, their properties too."""
    return Directory(**_columns(graph, "entities/describe", nodes, whole=whole))


def identify(graph: StoredGraph, nodes: Sequence[int]) -> Directory:
    """As `describe`, but quicker: each entity goes by its id, and has no types."""
    columns = _columns(graph, "entities/identify", nodes)
    ids = columns.get("ids", [])
    return Directory(**columns, names=ids, types=[None] * len(ids))


def _columns(
    graph: StoredGraph, query: str, nodes: Sequence[int], **parameters: object
) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = defaultdict(list)
    for chunk in chunks(nodes):
        for kind in graph.kinds:
            [row] = graph.connection.read(kind.query(query), nodes=chunk, **parameters)
            found = {name: column for name, column in dict(row).items() if column}
            if not found:
                continue
            if None in found["ids"]:
                has_key = [key is not None for key in found["ids"]]
                found = {name: list(compress(column, has_key)) for name, column in found.items()}
            if graph.attached:
                found["ids"] = [kind.prefix + key for key in found["ids"]]
                found["types"] = [[kind.label, *(types or ())] for types in found.get("types", ())]
                taken = set(found["nodes"])  # a node with several labels is of the first kind
                chunk = [node for node in chunk if node not in taken]
            for name, column in found.items():
                columns[name] += column
    order = pc.sort_indices(pa.array(columns["ids"], pa.large_string())).to_numpy().tolist()
    return {name: [column[i] for i in order] for name, column in columns.items() if column}


def find(graph: StoredGraph, ids: Sequence[str]) -> Integers:
    """The node of each id, or ABSENT."""
    nodes = np.full(len(ids), ABSENT)
    for start in range(0, len(ids), CHUNK):
        for kind in graph.kinds:
            keys = [kind.key_of(id) for id in ids[start : start + CHUNK]]
            [(positions, found)] = graph.connection.read(kind.query("entities/find"), keys=keys)
            nodes[start:][positions] = found
    return nodes


def named(graph: StoredGraph, names: Collection[str]) -> dict[str, set[int]]:
    """For each name in lower case, the nodes that have it as a name or an alias, in any case."""
    matches = defaultdict(set)
    for kind in graph.kinds if names else ():
        query = kind.query("entities/find_by_name")
        for text, node in graph.connection.read(query, texts=[name.lower() for name in names]):
            matches[text].add(node)
    return matches


def resolve(graph: StoredGraph, texts: Sequence[str]) -> Integers:
    """The node that each text means, be it an id, a name or an alias."""
    nodes = find(graph, texts)
    names = {text for text, node in zip(texts, nodes, strict=True) if node == ABSENT}
    if not names:
        return nodes
    matches = named(graph, names)
    found = describe(graph, list(set().union(*matches.values())))
    for i in np.flatnonzero(nodes == ABSENT).tolist():
        rows = sorted(set(found.positions(list(matches[texts[i].lower()]))) - {ABSENT})
        candidates = [(found.ids[row], found.names[row]) for row in rows]
        nodes[i] = found.nodes[rows[choose(texts[i], candidates, f"entity of {graph.name}")]]
    return nodes


def resolve_ids(graph: StoredGraph, texts: Sequence[str]) -> list[str]:
    nodes = resolve(graph, texts)
    found = describe(graph, np.unique(nodes).tolist())
    return [found.ids[position] for position in found.positions(nodes)]
