"""A graph network over both graphs, with a margin loss in which a pair counts by its trust.

loss = Σ trust(x, y) · max(0, margin + d(x, y) - d(x, y')), and likewise for x'
"""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, relu

from kgplatform.alignment.problem import Problem
from kgplatform.learning.descent import Adam
from kgplatform.learning.pyg import MessagePassing
from kgplatform.learning.triples import union

DIM, LAYERS = 96, 2
MARGIN = 0.6
RIVALS = 512  # entities drawn for each batch, of which each pair's nearest is its negative
LEARNING_RATE = 0.05


class Convolution(MessagePassing):  # type: ignore[misc]
    """A GCN layer whose weight is diagonal, so that both graphs keep one space."""

    def __init__(self) -> None:
        super().__init__(aggr="add")
        self.gain = nn.Parameter(torch.ones(DIM))

    def forward(self, x: Tensor, adjacency: Tensor) -> Tensor:
        gathered: Tensor = self.propagate(adjacency, x=x)
        return gathered * self.gain

    def message_and_aggregate(self, adjacency: Tensor, x: Tensor) -> Tensor:
        return _Symmetric.apply(adjacency, x)


class _Symmetric(torch.autograd.Function):
    """A product with a symmetric sparse matrix. Torch would transpose it at every step."""

    @staticmethod
    def forward(ctx: Any, adjacency: Tensor, x: Tensor) -> Tensor:
        ctx.adjacency = adjacency
        return adjacency @ x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.adjacency @ gradient


class Encoder(nn.Module):
    """The right graph's entities are numbered after the left's."""

    adjacency: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.offset, self.size = len(problem.left), sum(problem.shape)
        loops = np.arange(self.size).repeat(2).reshape(-1, 2)
        ends = union(problem.left.edges[:, ::2], problem.right.edges[:, ::2] + self.offset, loops)
        weights = np.bincount(ends[:, 0])[ends].prod(axis=1) ** -0.5
        edges = torch.sparse_coo_tensor(
            torch.from_numpy(ends.T), torch.from_numpy(weights).float(), check_invariants=True
        )
        with warnings.catch_warnings(action="ignore"):  # that the layout is in beta
            self.register_buffer("adjacency", edges.to_sparse_csr(), persistent=False)
        self.features = nn.Parameter(torch.randn(self.size, DIM) / DIM**0.5)
        self.layers = nn.ModuleList(Convolution() for _ in range(LAYERS))

    def forward(self, nodes: Tensor) -> Tensor:
        """[nodes, layers, dim]. Flattened, two entities' dot product is their mean cosine."""
        x, outputs = self.features, []
        for layer in self.layers:
            x = layer(x, self.adjacency)
            outputs.append(x.index_select(0, nodes))
        return normalize(torch.stack(outputs, dim=1), dim=2) / LAYERS**0.5


class MarginLearner:
    """Its examples are positions in `pairs`."""

    def __init__(self, model: Encoder, pairs: Tensor, trust: Tensor) -> None:
        self.model, self._pairs, self._trust = model, pairs, trust
        self._adam = Adam(model, LEARNING_RATE)

    def step(self, batch: Tensor, rate: float) -> Tensor:
        self._adam.prepare(rate)
        pairs, count = self._pairs[batch].T, len(batch)  # [2, batch]
        rivals = torch.randint(self.model.size, (RIVALS,), device=batch.device)
        vectors = self.model(torch.cat([pairs.flatten(), rivals])).flatten(1)
        own, others = vectors[: 2 * count].unflatten(0, (2, count)), vectors[2 * count :]
        with torch.no_grad():
            is_own = (pairs[..., None] == rivals).any(dim=0)  # [batch, rivals]
            nearest = (own @ others.T).masked_fill_(is_own, -1).argmax(dim=2)  # [2, batch]
        right, wrong = own.prod(dim=0).sum(dim=1), (own * others[nearest]).sum(dim=2)
        loss = (self._trust[batch] * relu(MARGIN - right + wrong)).mean()
        loss.backward()
        self._adam.step()
        return loss.detach()
