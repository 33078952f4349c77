"""How the path network learns: it is asked for facts that have been cut out of its graph."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from kgplatform.learning.descent import Adam
from kgplatform.learning.triples import as_facts
from kgplatform.links.gnn.adjacency import Adjacency
from kgplatform.links.gnn.pathgnn import PathGNN
from kgplatform.links.graph import Graph


class PathLearner:
    def __init__(self, model: PathGNN, graph: Graph, learning_rate: float, by_pair: bool) -> None:
        """An edge is always hidden with its reverse; `by_pair`, with all that join its two ends."""
        self.model = model
        device = model.device
        groups, tails = graph.members(np.arange(len(graph.head)))
        edges = np.column_stack([graph.head[groups], graph.step[groups], tails])
        ties = np.sort(edges[:, ::2], axis=1) if by_pair else as_facts(edges)
        keys = np.ravel_multi_index(tuple(ties.T), tuple(ties.max(axis=0) + 1))
        bundles = np.unique(keys, return_inverse=True)[1]
        self.examples = torch.from_numpy(np.column_stack([edges, bundles])).to(device)
        """[edges, 4]: head, step, tail, and the number of the bundle that is hidden as one."""
        self._bundles = self.examples[:, 3].contiguous()
        self._graph = Adjacency.of(graph, device)
        self._adam = Adam(model, learning_rate)

    def step(self, batch: Tensor, rate: float) -> Tensor:
        heads, steps, tails, bundles = batch.T
        shown = torch.ones_like(self._bundles, dtype=torch.bool).index_fill_(0, bundles, False)
        graph = self._graph.where(shown.index_select(0, self._bundles))
        loss = self.model.loss(graph, heads, steps, tails)
        loss.backward()
        clip_grad_norm_(self.model.parameters(), 1.0)
        self._adam.prepare(rate)
        self._adam.step()
        return loss.detach()
