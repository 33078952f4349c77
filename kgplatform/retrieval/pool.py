"""The entities and edges that a batch of subgraphs shares."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from kgplatform.errors import KGPlatformError
from kgplatform.store import entities
from kgplatform.store.graph import StoredGraph
from kgplatform.store.names import named_triples
from kgplatform.store.snapshot import Integers, Vocabulary

DETAILS = ["status", "start", "end", "weight", "confidence", "reason"]


@dataclass(frozen=True, eq=False)
class Pool:
    """Edges are ordered by their ids, so that nothing depends on the order of loading."""

    label: str
    entities: entities.Directory
    relations: Vocabulary
    """All of the graph's, so that every subgraph numbers them alike."""
    triples: Integers  # [edges, 3], positions in the two above
    edges: "pd.Index[int]"  # their numbers, in the same order
    table: pa.Table
    table_rows: Integers  # where each is in the table

    @classmethod
    def fetch(
        cls,
        graph: StoredGraph,
        nodes: Integers,
        table: pa.Table,
        wanted: Integers,
        details: bool = True,
    ) -> Self:
        """Name the distinct `nodes`, and order the `wanted` edges, which `table` may hold twice."""
        with ThreadPoolExecutor(1) as thread:
            described = thread.submit(
                entities.describe if details else entities.identify, graph, nodes.tolist()
            )
            numbers = pd.Index(table["edge"].to_numpy())
            rows = np.flatnonzero(numbers.isin(wanted) & ~numbers.duplicated())
            types = table["relation"].combine_chunks().dictionary_encode()
            used = types.dictionary.to_pylist()
            relations = graph.vocabulary([*graph.recorded, *used])
            codes = np.array([relations.numbers[id] for id in used], np.int64)[
                types.indices.to_numpy()
            ]
        directory = described.result()
        if len(directory.ids) < len(nodes):
            raise KGPlatformError(
                f"A node of {graph.name} has no key, or was deleted while it was read. "
                "Give each node its key, and try again."
            )
        heads, tails = (
            directory.positions(table[end].to_numpy()[rows]) for end in ("head", "tail")
        )
        order = np.argsort((heads * len(relations) + codes[rows]) * len(nodes) + tails)
        triples, rows = np.stack([heads, codes[rows], tails], axis=1)[order], rows[order]
        return cls(graph.name, directory, relations, triples, numbers[rows], table, rows)

    @classmethod
    def of(cls, graph: StoredGraph, table: pa.Table) -> Self:
        """These edges, and their ends."""
        ends = np.union1d(table["head"].to_numpy(), table["tail"].to_numpy())
        return cls.fetch(graph, ends, table, table["edge"].to_numpy())

    def rows(self, edges: Integers) -> Integers:
        return np.asarray(self.edges.get_indexer(pd.Index(edges)))

    def frame(self, rows: Integers) -> pd.DataFrame:
        names = named_triples(self.entities.vocabulary, self.relations, *self.triples[rows].T)
        details = self.table.select(DETAILS).take(self.table_rows[rows])
        return names.join(details.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get))
