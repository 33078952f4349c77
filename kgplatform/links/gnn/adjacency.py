"""The graph on a device, where a training step can hide some of its edges."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from kgplatform.links.gnn.ragged import find, spans
from kgplatform.links.graph import Graph


@dataclass(frozen=True, eq=False)
class Adjacency:
    """The arrays of a `Graph`, as tensors. Here a group may be empty."""

    first_group: Tensor  # by entity
    step: Tensor  # by group
    key: Tensor  # by group: head * num_steps + step, in rising order
    first_edge: Tensor  # by group
    tail: Tensor  # by edge
    num_steps: int

    @classmethod
    def of(cls, graph: Graph, device: torch.device) -> Self:
        def moved(array: object) -> Tensor:
            return torch.as_tensor(array, device=device)

        return cls(
            first_group=moved(graph.first_group),
            step=moved(graph.step),
            key=moved(graph.head * graph.num_steps + graph.step),
            first_edge=moved(graph.first_edge),
            tail=moved(graph.tail),
            num_steps=graph.num_steps,
        )

    @property
    def num_nodes(self) -> int:
        return len(self.first_group) - 1

    @cached_property
    def size(self) -> Tensor:
        """By group."""
        return self.first_edge.diff()

    @cached_property
    def degree(self) -> Tensor:
        """By entity."""
        return self.first_edge[self.first_group].diff()

    @cached_property
    def frequency(self) -> Tensor:
        """By step: how many edges it has."""
        return self.size.new_zeros(self.num_steps).index_add_(0, self.step, self.size)

    def where(self, keep: Tensor) -> Self:
        """The graph of the edges to `keep`. Its counts show no trace of the others."""
        first_edge = pad(keep.cumsum(0), (1, 0)).index_select(0, self.first_edge)
        return replace(self, first_edge=first_edge, tail=self.tail[keep])

    def count_answers(self, heads: Tensor, steps: Tensor) -> Tensor:
        """How many tails each (head, step) has. The arguments broadcast."""
        groups, found = find(self.key, heads * self.num_steps + steps)
        return self.size[groups] * found

    def answers(self, heads: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
        """Every tail of each (head, step), beside the position of that query."""
        groups, found = find(self.key, heads * self.num_steps + steps)
        query, edges = spans(self.first_edge[groups], self.size[groups] * found)
        return query, self.tail[edges]
