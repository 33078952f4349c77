"""Read, create and delete edges, as Arrow tables.

A table here has the columns of `contents.EDGES`, except that `head` and `tail` are node numbers,
`relation` is the type that the edge has as a fact, and a stored edge has its number in `edge`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform import cypher
from kgplatform.loaders.contents import EDGES
from kgplatform.store.connection import Row, Transaction
from kgplatform.store.entities import chunks
from kgplatform.store.graph import StoredGraph
from kgplatform.store.snapshot import Integers

TYPES = {"predicted": "PREDICTED", "rejected": "REJECTED", "valid": "HELD_OUT", "test": "HELD_OUT"}
"""The relationship type of each status but `fact`."""
RESERVED = frozenset(TYPES.values())
GUESSES = ("predicted", "rejected")

SCHEMA = EDGES.set(1, pa.field("relation", pa.string())).append(pa.field("edge", pa.int64()))
PROPERTIES = EDGES.names[EDGES.names.index("start") :]
ACCEPTED = {pa.int64(): (int,), pa.float64(): (int, float), pa.string(): (str,)}

READ_CHUNK = 500_000
WRITE_CHUNK = 50_000


class Sort(NamedTuple):
    """What an edge says, its ends and dates aside."""

    relation: str
    status: str = "fact"
    negative: bool = False

    @classmethod
    def of(cls, row: Row) -> "Sort":
        relation, split, negative = row["marks"] or (None, None, None)
        if not isinstance(relation, str):  # an attached graph may have a REJECTED of its own
            return cls(row["type"])
        if row["type"] == "HELD_OUT":
            return cls(relation, str(split), bool(negative))
        return cls(relation, row["type"].lower())


def table(size: int, **columns: Any) -> pa.Table:
    """A table of edges in which the columns left out are null, and a lone value is repeated."""
    return pa.table(
        {
            field.name: pa.repeat(pa.scalar(column, field.type), size)
            if isinstance(column := columns.get(field.name), str | bool | None)
            else column
            for field in SCHEMA
        },
        SCHEMA,
    )


def replace(edges: pa.Table, **columns: Any) -> pa.Table:
    return table(len(edges), **dict(zip(edges.column_names, edges.columns, strict=True)) | columns)


def head_chunks(graph: StoredGraph, heads: Sequence[int]) -> Iterator[Sequence[int]]:
    """Groups of `heads` that have about READ_CHUNK edges each, going by the mean degree."""
    nodes, edges = graph.size()
    return chunks(heads, max(1, READ_CHUNK * nodes // max(edges, nodes, 1)))


def count(graph: StoredGraph) -> Counter[Sort]:
    counts: Counter[Sort] = Counter()
    for row in graph.read("edges/count"):
        counts[Sort.of(row)] += row["edges"]
    return counts


def read_chunks(
    graph: StoredGraph, heads: Sequence[int], run: str | None = None
) -> Iterator[pa.Table]:
    """The edges that leave `heads`: all, or those of one run. A tail may be outside the graph."""
    for chunk in head_chunks(graph, heads):
        yield decode(graph.read("edges/read", heads=chunk, run=run))


def read(graph: StoredGraph, heads: Sequence[int], run: str | None = None) -> pa.Table:
    return pa.concat_tables([decode([]), *read_chunks(graph, heads, run)])


def decode(rows: list[Row]) -> pa.Table:
    """A table from a row of columns for each sort of edge."""
    columns: dict[str, Any] = {name: numbers(rows, f"{name}s") for name in ("head", "tail", "edge")}
    sorts = np.repeat(np.arange(len(rows)), [len(row["edges"]) for row in rows])
    for name, values in zip(Sort._fields, zip(*map(Sort.of, rows), strict=True), strict=False):
        columns[name] = pa.array(values).take(sorts)
    properties = list(chain.from_iterable(row["properties"] for row in rows))
    for name in set(chain.from_iterable(filter(None, properties))).intersection(PROPERTIES):
        # An attached graph's own `start` or `weight` may be of any type.
        accepted = ACCEPTED[SCHEMA.field(name).type]
        found = (edge.get(name) for edge in properties)
        columns[name] = pa.array(value if type(value) in accepted else None for value in found)
    return table(len(sorts), **columns)


def numbers(rows: list[Row], column: str) -> Integers:
    return np.fromiter(chain.from_iterable(row[column] for row in rows), np.int64)


def encode(edges: pa.Table) -> dict[str, list[Any]]:
    """The parameters with which `create` makes these edges."""
    is_fact = pc.equal(edges["status"], "fact")
    is_bare = is_fact
    for name in PROPERTIES:
        is_bare = pc.and_(is_bare, edges[name].is_null())
    rich = edges.filter(pc.invert(is_bare))
    edges = pa.concat_tables([rich, edges.filter(is_bare)])
    own_types = pc.take(list(TYPES.values()), pc.index_in(edges["status"], pa.array(TYPES)))
    types = pc.coalesce(own_types, edges["relation"]).combine_chunks().dictionary_encode()
    return {
        "heads": edges["head"].to_numpy().tolist(),
        "tails": edges["tail"].to_numpy().tolist(),
        "kinds": types.indices.to_numpy().tolist(),
        "types": types.dictionary.to_pylist(),
        "properties": _properties(rich),
    }


def create(tx: Transaction, encoded: dict[str, list[Any]]) -> None:
    tx.run(cypher.load("edges/create"), encoded)


def delete(graph: StoredGraph, edges: Sequence[int]) -> None:
    for chunk in chunks(edges, WRITE_CHUNK):
        with graph.change() as tx:
            tx.run(cypher.load("edges/delete"), edges=chunk)


def _properties(edges: pa.Table) -> list[dict[str, Any]]:
    is_held_out = pc.is_in(edges["status"], pa.array(["valid", "test"]))
    columns = {
        "relation": pc.if_else(pc.equal(edges["status"], "fact"), None, edges["relation"]),
        "split": pc.if_else(is_held_out, edges["status"], None),
        "negative": pc.if_else(is_held_out, edges["negative"], None),
    } | {name: edges[name] for name in PROPERTIES}
    used = {name: c.to_pylist() for name, c in columns.items() if c.null_count < len(edges)}
    return [dict(zip(used, row, strict=True)) for row in zip(*used.values(), strict=True)]
