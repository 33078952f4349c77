"""Stage sources into plain values that a test can compare, checking the account on the way."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from kgplatform.loaders.contents import EDGES, Entities, Properties, Relation
from kgplatform.loaders.options import Options
from kgplatform.loaders.staging import stage

DEFAULTS = dict.fromkeys(EDGES.names[3:]) | {"status": "fact", "negative": False}


def edge(head: str, relation: str, tail: str, **details: Any) -> tuple[Any, ...]:
    return (head, relation, tail, *(DEFAULTS | details).values())


@dataclass
class Graph:
    """A graph in memory. It is `Contents` once wrapped in `Memory`."""

    entities: dict[str, Properties]
    edges: set[tuple[Any, ...]]
    relations: dict[str, Relation]
    counts: dict[str, int] = field(default_factory=dict, compare=False)
    notes: str = field(default="", compare=False)
    bad_lines: list[int] = field(default_factory=list, compare=False)

    @property
    def triples(self) -> set[tuple[str, ...]]:
        return {row[:3] for row in self.edges}


class Memory:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.num_entities, self.num_edges = len(graph.entities), len(graph.edges)

    def relations(self) -> list[Relation]:
        return list(self._graph.relations.values())

    def entities(self, size: int) -> Iterator[Entities]:
        for id, properties in self._graph.entities.items():
            yield Entities([id], [properties], [0])

    def edges(self, size: int) -> Iterator[pa.Table]:
        ids, relations = list(self._graph.entities), list(self._graph.relations)
        rows = [
            (ids.index(h), relations.index(r), ids.index(t), *x)
            for h, r, t, *x in self._graph.edges
        ]
        rows.sort(key=lambda row: row[0])
        yield pa.Table.from_pylist([dict(zip(EDGES.names, r, strict=True)) for r in rows], EDGES)


def load(*sources: Any, batch: int = 5000, **options: Any) -> Graph:
    with (
        tempfile.TemporaryDirectory() as folder,
        stage(sources, Options(**options), Path(folder, "rejects.tsv")) as staged,
    ):
        batches, relations = list(staged.entities(batch)), staged.relations()
        entities = {i: p for b in batches for i, p in zip(b.ids, b.properties, strict=True)}
        ids, records = list(entities), sum(sum(b.records) for b in batches)
        tables = list(staged.edges(batch))
        rows = [tuple(row.values()) for table in tables for row in table.to_pylist()]
        edges = {(ids[h], relations[r].id, ids[t], *rest) for h, r, t, *rest in rows}
        counts = {n: getattr(staged, n) for n in ("read", "duplicate", "filtered", "rejected")}
        assert all(table.schema == EDGES for table in tables)
        assert [row[0] for row in rows] == sorted(row[0] for row in rows)
        assert (len(entities), len(edges)) == (staged.num_entities, staged.num_edges)
        assert min(counts.values()) >= 0
        unloaded = staged.duplicate + staged.filtered + staged.rejected
        assert staged.read == len(edges) + records + unloaded
        assert (staged.rejects is not None) == bool(staged.rejected)
        listed = staged.rejects.read_text("utf-8").split("\n")[1:-1] if staged.rejects else []
        numbers = [cells[1] for line in listed if len(cells := line.split("\t")) > 3]
        bad_lines = [int(number) for number in numbers if number.isdigit()]
        notes = " ".join(staged.notes)
        return Graph(entities, edges, {r.id: r for r in relations}, counts, notes, bad_lines)


def public(name: str) -> Path:
    """A public data set or dump sample. The test is skipped where there are none."""
    if not (folder := os.environ.get("KGPLATFORM_DATA")):
        pytest.skip("KGPLATFORM_DATA is not set")
    return Path(folder, name)
