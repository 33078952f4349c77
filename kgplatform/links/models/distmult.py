"""DistMult (Yang et al., 2015): <h, r, t>, with the N3 penalty (Lacroix et al., 2018)."""

from torch import Tensor

from kgplatform.links.models.base import Bilinear


class DistMult(Bilinear):
    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return head * relation

    def relation_query(self, head: Tensor, tail: Tensor) -> Tensor:
        return head * tail

    def shrinkage(self, vectors: Tensor) -> Tensor:
        return 3 * vectors.abs() * vectors
