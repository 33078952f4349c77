"""A graph network over both graphs, with a margin loss in which a pair counts by its trust.

loss = Σ trust(x, y) · max(0, margin - cos(x, y) + cos(x, y')), and likewise for x'

The negative y' is the nearest of some random entities, taken softly so that several share in it.
"""

import math
import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import normalize, relu

from kgplatform.alignment.propagation import Links
from kgplatform.learning.pyg import MessagePassing
from kgplatform.store.snapshot import Integers

DIM, LAYERS = 96, 2
DROPOUT = 0.3
MARGIN = 1.0
RIVALS, HARDNESS = 512, 15.0
LEARNING_RATE, SHARED_RATE = 0.05, 0.02  # of an entity's own features, and of all else
FAINT = 1e-5  # Adam's epsilon: by default it would move distant entities as far as near ones


class Convolution(MessagePassing):  # type: ignore[misc]
    """A GCN layer whose weight is diagonal, so that both graphs keep one space."""

    def __init__(self) -> None:
        super().__init__(aggr="add")
        self.gain = nn.Parameter(torch.ones(DIM))

    def forward(self, x: Tensor, adjacency: Tensor) -> Tensor:
        gathered: Tensor = self.propagate(adjacency, x=x)
        return gathered * self.gain

    def message_and_aggregate(self, adjacency: Tensor, x: Tensor) -> Tensor:
        gathered: Tensor = _Symmetric.apply(adjacency, x)
        return gathered


class _Symmetric(torch.autograd.Function):
    """A product with a symmetric sparse matrix, which torch would transpose at every step."""

    @staticmethod
    def forward(ctx: Any, adjacency: Tensor, x: Tensor) -> Tensor:
        ctx.adjacency = adjacency
        return adjacency @ x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.adjacency @ gradient


class Encoder(nn.Module):
    """The right graph's entities are numbered after the left's.

    There are no self-loops: a pair that could agree through its own features would teach its
    neighbours nothing.
    """

    adjacency: Tensor
    profiles: Tensor  # [entities, steps]: the relations that each entity has

    def __init__(self, left: Links, right: Links) -> None:
        super().__init__()
        self.offset, self.size = left.size, left.size + right.size
        ends = np.concatenate([left.ends, right.ends + self.offset])
        weights = np.bincount(ends[:, 0])[ends].prod(axis=1) ** -0.25
        matrices = {
            "adjacency": sparse.csr_array((weights, ends.T), (self.size, self.size)),
            "profiles": sparse.block_diag([left.profile, right.profile], format="csr"),
        }
        for name, rows in matrices.items():
            self.register_buffer(name, _as_tensor(rows), persistent=False)
        self.features = nn.Parameter(torch.zeros(self.size, DIM))
        self.relations = nn.Parameter(0.01 * torch.randn(self.profiles.shape[1], DIM))
        self.layers = nn.ModuleList(Convolution() for _ in range(LAYERS))

    def nodes(self, pairs: Integers) -> Tensor:
        return torch.from_numpy(pairs + np.array([0, self.offset])).to(self.features.device)

    @torch.no_grad()
    def restart(self, pairs: Tensor, trust: Tensor) -> None:
        """Forget earlier pairs. Each of these starts from a random vector that its ends share."""
        self.features.normal_(std=0.01)
        common = trust[:, None] * torch.randn(len(pairs), DIM, device=pairs.device)
        for entities in pairs.T:
            self.features.index_add_(0, entities, common)

    def forward(self, entities: Tensor) -> Tensor:
        """[entities, layers, dim]. Flattened, two entities' dot product is their mean cosine."""
        x, outputs = self.features + self.profiles @ self.relations, []
        if torch.is_grad_enabled():
            x = x * (torch.rand_like(x[:, :1]) > DROPOUT)
        for layer in self.layers:
            x = layer(x, self.adjacency)
            outputs.append(x.index_select(0, entities))
        return normalize(torch.stack(outputs, dim=1), dim=2, eps=1e-3) * math.sqrt(1 / LAYERS)


class MarginLearner:
    """Its examples are positions in `pairs`."""

    def __init__(self, model: Encoder, pairs: Tensor, trust: Tensor) -> None:
        self.model, self._pairs, self._trust = model, pairs, trust
        groups = [[model.features], [model.relations, *model.layers.parameters()]]
        self._adam = torch.optim.Adam([{"params": own} for own in groups], eps=FAINT, fused=True)

    def step(self, batch: Tensor, rate: float) -> Tensor:
        pairs, count = self._pairs[batch].T, len(batch)  # [2, batch]
        rivals = torch.randint(self.model.size, (RIVALS,), device=batch.device)
        vectors = self.model(torch.cat([pairs.flatten(), rivals])).flatten(1)
        own, others = vectors[: 2 * count].unflatten(0, (2, count)), vectors[2 * count :]
        is_own = (pairs[..., None] == rivals).any(dim=0)  # [batch, rivals]
        rivalry = (own @ (HARDNESS * others.T)).masked_fill(is_own, -1e4)  # [2, batch, rivals]
        right, wrong = (own[0] * own[1]).sum(dim=1), rivalry.logsumexp(dim=2) / HARDNESS
        loss = (self._trust[batch] * relu(MARGIN - right + wrong)).mean()
        loss.backward()
        for group, full in zip(self._adam.param_groups, (LEARNING_RATE, SHARED_RATE), strict=True):
            group["lr"] = rate * full
        self._adam.step()
        self._adam.zero_grad()
        return loss.detach()


def _as_tensor(rows: sparse.csr_array) -> Tensor:
    rows.sort_indices()
    parts = rows.indptr.astype(np.int32), rows.indices.astype(np.int32), rows.data.astype("f")
    starts, columns, values = map(torch.from_numpy, parts)
    with warnings.catch_warnings(action="ignore"):  # that the layout is in beta
        return torch.sparse_csr_tensor(starts, columns, values, rows.shape, check_invariants=True)
