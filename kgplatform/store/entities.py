"""Between entities' ids and names and the numbers of their nodes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from kgplatform.errors import KGPlatformError
from kgplatform.progress import log
from kgplatform.store.graph import StoredGraph
from kgplatform.store.names import choose
from kgplatform.store.snapshot import Integers, Vocabulary

CHUNK = 100_000
SHARED = 1000  # fewer nodes than this are not worth a second query
ABSENT = -1

T = TypeVar("T")


@dataclass
class Directory:
    """Entities in columns, ordered by id."""

    nodes: list[int] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    types: list[list[Any] | Literal[False]] = field(default_factory=list)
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
    columns: dict[str, list[Any]] = defaultdict(list)
    size = min(max(len(nodes) // 2 + 1, SHARED), CHUNK)
    with ThreadPoolExecutor(2) as threads:  # Neo4j gives each query only one core
        for rows in threads.map(
            lambda part: list(_describe(graph, part, whole)), chunks(nodes, size)
        ):
            for name, column in (item for row in rows for item in row.items()):
                columns[name] += column
    order = sorted(range(len(columns["ids"])), key=columns["ids"].__getitem__)
    return Directory(
        **{name: [column[i] for i in order] for name, column in columns.items() if column}
    )


def _describe(
    graph: StoredGraph, nodes: Sequence[int], whole: bool
) -> Iterator[dict[str, list[Any]]]:
    for kind in graph.kinds:
        [row] = graph.connection.read(kind.query("entities/describe"), nodes=nodes, whole=whole)
        found = dict(row)
        if graph.attached:
            found["ids"] = [kind.prefix + key for key in row["ids"]]
            found["types"] = [[kind.label, *(types or ())] for types in row["types"]]
            taken = set(row["nodes"])  # a node with several labels is of the first kind
            nodes = [node for node in nodes if node not in taken]
        yield found


def find(graph: StoredGraph, ids: Sequence[str]) -> Integers:
    """The node of each id, or ABSENT."""
    nodes = np.full(len(ids), ABSENT)
    for start in range(0, len(ids), CHUNK):
        for kind in graph.kinds:
            keys = [kind.key_of(id) for id in ids[start : start + CHUNK]]
            [(positions, found)] = graph.connection.read(kind.query("entities/find"), keys=keys)
            nodes[start:][positions] = found
    return nodes


def resolve(graph: StoredGraph, texts: Sequence[str]) -> Integers:
    """The node that each text means, be it an id, a name or an alias."""
    nodes = find(graph, texts)
    names = {text for text, node in zip(texts, nodes, strict=True) if node == ABSENT}
    if not names:
        return nodes
    matches = defaultdict(set)
    for kind in graph.kinds:
        query = kind.query("entities/find_by_name")
        for text, node in graph.connection.read(query, texts=[name.lower() for name in names]):
            matches[text].add(node)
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
