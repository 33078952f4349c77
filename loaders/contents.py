"""A graph in transit: what files and the store hand to each other, in either direction."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import pyarrow as pa

Value = str | int | float | bool

Properties = dict[str, list[Value]]
"""An entity's distinct values under each key, all of one type a key.

`name` and `description` hold one text each, `aliases` and `types` any number. Every other key is
an attribute, spelled as its source spells it; the store keeps `id` apart from its own.
"""

EDGES = pa.schema(
    {
        "head": pa.int64(),  # a position in `Contents.entities`
        "relation": pa.int64(),  # a position in `Contents.relations`
        "tail": pa.int64(),
        "status": pa.string(),  # fact, valid, test, predicted or rejected
        "negative": pa.bool_(),  # true for a held-out example known to be false; never null
        "start": pa.int64(),  # year * 10000 + month * 100 + day; this and all below may be null
        "end": pa.int64(),
        "start_precision": pa.int64(),  # only when coarser than a year; Wikidata's scale, 0 to 8
        "end_precision": pa.int64(),
        "weight": pa.float64(),
        "confidence": pa.float64(),  # these three belong to guesses, accepted or not
        "reason": pa.string(),
        "run": pa.string(),
    }
)

IDENTITY = ["head", "relation", "tail", "status", "negative", "start", "end"]
"""Two edges that agree on these columns are the same edge."""


class Relation(NamedTuple):
    id: str
    name: str | None = None
    description: str | None = None


class Entities(NamedTuple):
    """A batch of entities, in columns of equal length."""

    ids: list[str]
    properties: list[Properties]
    records: list[int]
    """How many counted input records, duplicates aside, gave each entity its properties."""


class Contents(Protocol):
    """A graph's relations, entities and edges, each distinct. Any may be read more than once."""

    @property
    def num_entities(self) -> int: ...

    @property
    def num_edges(self) -> int: ...

    def relations(self) -> list[Relation]: ...

    def entities(self, size: int) -> Iterator[Entities]:
        """Every entity, the ends of all edges included, in batches of at most `size`."""
        ...

    def edges(self, size: int) -> Iterator[pa.Table]:
        """Every edge as `EDGES`, ordered by head, in batches of about `size`."""
        ...
