"""R-GCN (Schlichtkrull et al., 2018): a relational encoder, whose vectors DistMult scores.

    h'(v) = h(v) + σ(W₀ h(v) + 1/deg(v) Σ w(r) ⊙ h(u)),  summed over the edges (u, r, v)

w(r) is the paper's block-diagonal matrix with blocks of size one, and σ is ReLU in all layers but
the last. The layers start near the identity, so training can resume from encoded vectors.
"""

import torch
from torch import Tensor, nn

from kgplatform.learning.pyg import MessagePassing


class RGCNLayer(MessagePassing):  # type: ignore[misc]
    def __init__(self, num_steps: int, dim: int) -> None:
        super().__init__(aggr="sum")
        self.weight = nn.Parameter(0.1 * torch.randn(num_steps, dim))
        self.root = nn.Parameter(torch.zeros(dim, dim))

    def forward(self, x: Tensor, edge_index: Tensor, edge_type: Tensor, share: Tensor) -> Tensor:
        # Adam moves every weight equally far, so a dense matrix would otherwise outrun the rest.
        change = x @ (self.root / x.shape[1])
        size = max(len(x), 2**16)  # A whole graph's messages would not fit in memory at once.
        for edges in (slice(start, start + size) for start in range(0, len(share), size)):
            change = change + self.propagate(
                edge_index[:, edges], x=x, edge_type=edge_type[edges], share=share[edges]
            )
        return change

    def message(self, x_j: Tensor, edge_type: Tensor, share: Tensor) -> Tensor:
        return x_j * self.weight.index_select(0, edge_type) * share[:, None]


class RGCN(nn.Module):
    def __init__(self, entities: Tensor, steps: Tensor, layers: int) -> None:
        super().__init__()
        self.entities = nn.Parameter(entities)  # [num_nodes, dim]: the encoder's input
        self.steps = nn.Parameter(steps)  # [2 * relations, dim]: the decoder's weights
        self.layers = nn.ModuleList(RGCNLayer(*steps.shape) for _ in range(layers))

    def forward(self, edge_index: Tensor, edge_type: Tensor, visible: Tensor) -> Tensor:
        """[num_nodes, dim]. Edges are hidden by a mask, so that a GPU sees constant shapes."""
        x: Tensor = self.entities
        weight, targets = visible.to(x.dtype), edge_index[1]
        degree = x.new_zeros(len(x)).index_add_(0, targets, weight)
        share = weight / degree[targets].clamp(min=1)
        for number, layer in enumerate(self.layers, start=1):
            change = layer(x, edge_index, edge_type, share)
            x = x + (change.relu() if number < len(self.layers) else change)
        return x
