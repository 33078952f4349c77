"""TransE (Bordes et al., 2013): -‖h + r - t‖."""

from torch import Tensor

from kgplatform.links.models.base import Distance


class TransE(Distance):
    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return head + relation
