"""Mini-batches for your own PyG model, sampled from Neo4j."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kgplatform.errors import KGPlatformError
from kgplatform.prefetch import prefetch
from kgplatform.retrieval.expansion import Reach
from kgplatform.retrieval.neighbourhoods import k_hop
from kgplatform.store import edges, entities
from kgplatform.store.graph import StoredGraph
from kgplatform.store.snapshot import Integers

if TYPE_CHECKING:
    from torch_geometric.data import Data


class Loader:
    """Each pass makes every seed entity the centre of one batch, with a new sample around it.

    A batch has `edge_index`, `edge_type`, `seed_mask` and `n_id`. `n_id` and `edge_type` are
    positions in the loader's `entities` and `relations`, which are all that it holds of the graph.
    The next batch is fetched while the model works on this one.
    """

    def __init__(
        self,
        graph: StoredGraph,
        seeds: Integers | None,
        reach: Reach,
        batch_size: int,
        shuffle: bool,
    ) -> None:
        if batch_size < 1:
            raise KGPlatformError("batch_size must be at least 1.")
        directory = entities.directory(graph)
        self.entities = directory.vocabulary
        self.relations = graph.vocabulary({sort.relation for sort in edges.count(graph)})
        self._seeds = np.array(directory.nodes, np.int64) if seeds is None else seeds
        self._graph, self._reach = graph, reach
        self._batch_size, self._shuffle = batch_size, shuffle
        self._random = np.random.default_rng(reach.seed)

    def __len__(self) -> int:
        return math.ceil(len(self._seeds) / self._batch_size)

    def __iter__(self) -> Iterator["Data"]:
        seeds = self._random.permutation(self._seeds) if self._shuffle else self._seeds
        lots = self._random.integers(2**31, size=len(self)).tolist()
        size = self._batch_size
        return prefetch(
            self._batch(seeds[i * size : (i + 1) * size], lot) for i, lot in enumerate(lots)
        )

    def _batch(self, seeds: Integers, lot: int) -> "Data":
        import torch

        [subgraph] = k_hop(self._graph, [seeds], replace(self._reach, seed=lot))
        data = subgraph.to_pyg()
        used, places = data.edge_type.unique(return_inverse=True)
        try:
            data.n_id = torch.tensor([self.entities.numbers[id] for id in subgraph.entities])
            types = [self.relations.numbers[subgraph.relations.ids[type]] for type in used.tolist()]
        except KeyError as error:
            raise KGPlatformError(f"{error} is newer than this loader. Make another.") from error
        data.edge_type = torch.tensor(types, dtype=torch.long)[places]
        return data
