"""The entities and edges that a batch of subgraphs shares."""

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
    table: pa.Table

    @classmethod
    def fetch(cls, graph: StoredGraph, nodes: Integers, table: pa.Table, wanted: Integers) -> Self:
        """Name the distinct `nodes`, and keep one row of `table` for each `wanted` edge."""
        directory = entities.describe(graph, nodes.tolist())
        if len(directory.ids) < len(nodes):
            raise KGPlatformError(
                f"A node of {graph.name} has no key, or was deleted while it was read. "
                "Give each node its key, and try again."
            )
        numbers = pd.Index(table["edge"].to_numpy())
        table = table.filter(numbers.isin(wanted) & ~numbers.duplicated())
        types = table["relation"].combine_chunks().dictionary_encode()
        used = types.dictionary.to_pylist()
        relations = graph.vocabulary([*graph.recorded, *used])
        columns = (
            directory.positions(table["head"].to_numpy()),
            np.array([relations.numbers[id] for id in used], np.int64)[types.indices.to_numpy()],
            directory.positions(table["tail"].to_numpy()),
        )
        shape = len(nodes), len(relations), len(nodes)
        order = (
            np.argsort(np.ravel_multi_index(columns, shape), kind="stable") if used else columns[0]
        )
        return cls(graph.name, directory, relations, np.stack(columns, 1)[order], table.take(order))

    def rows(self, edges: Integers) -> Integers:
        return np.asarray(pd.Index(self.table["edge"].to_numpy()).get_indexer(pd.Index(edges)))

    def frame(self, rows: Integers) -> pd.DataFrame:
        names = named_triples(self.entities.vocabulary, self.relations, *self.triples[rows].T)
        details = self.table.select(DETAILS).take(rows)
        return names.join(details.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get))
