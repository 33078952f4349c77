"""What an embedding model is: a scoring function over vectors, with no weights of its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

Dot = Callable[[Tensor, Tensor], Tensor]


def crossed(queries: Tensor, tails: Tensor) -> Tensor:
    """Every query with every tail: [queries, tails]."""
    return queries @ tails.T


def paired(queries: Tensor, tails: Tensor) -> Tensor:
    """Each query with its own tail: [queries, 1]."""
    return (queries * tails).sum(dim=-1, keepdim=True)


class Scoring(ABC):
    """A score is `match(query(head, relation), tail)`; higher is better.

    `match` reaches the tails only through dot products. One formula therefore scores single facts
    (with `paired`) and all candidates in a matrix product (with `crossed`).
    """

    relation_width = 1.0
    """The length of a relation's vector, as a multiple of an entity's."""
    entity_scale = relation_scale = 0.001
    """The spread of the initial weights."""

    @abstractmethod
    def query(self, head: Tensor, relation: Tensor) -> Tensor: ...

    @abstractmethod
    def match(self, query: Tensor, tail: Tensor, dot: Dot) -> Tensor: ...

    def shrinkage(self, vectors: Tensor) -> Tensor | None:
        """The gradient of the model's penalty on large vectors, if it has one."""
        return None

    def relation_query(self, head: Tensor, tail: Tensor) -> Tensor | None:
        """The vector whose dot product with a relation is the score, if there is one."""
        return None


class Timed(Scoring):
    """A scoring whose relations change with time."""

    time_scale = 0.0
    is_tied = False
    """Whether a relation's backward step is minus its forward one, not a vector of its own."""
    is_linear = True
    """Whether the score is linear in the time's vector."""

    @abstractmethod
    def at(self, relation: Tensor, time: Tensor) -> Tensor:
        """The relation's vector in a bin of time, as `query` takes it."""


class Bilinear(Scoring):
    def match(self, query: Tensor, tail: Tensor, dot: Dot) -> Tensor:
        return dot(query, tail)


class Distance(Scoring):
    """Scores a tail by how near it lies to the query."""

    def match(self, query: Tensor, tail: Tensor, dot: Dot) -> Tensor:
        # Rounding can take a square below zero, and the root has no gradient at zero.
        return -self.squared_distance(query, tail, dot).clamp(min=1e-6).sqrt()

    def squared_distance(self, query: Tensor, tail: Tensor, dot: Dot) -> Tensor:
        tail_norms = dot(torch.ones_like(query[:1]), tail.square())
        return paired(query, query) - 2 * dot(query, tail) + tail_norms


def as_complex(vectors: Tensor) -> Tensor:
    """[..., dim] real numbers as [..., dim / 2] complex ones, without a copy."""
    return torch.view_as_complex(vectors.unflatten(-1, (-1, 2)))


def as_real(vectors: Tensor) -> Tensor:
    return torch.view_as_real(vectors).flatten(-2)
