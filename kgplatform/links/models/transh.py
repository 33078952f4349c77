"""TransH (Wang et al., 2014): -‖P(h) + r - P(t)‖, where P projects onto r's hyperplane."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgplatform.links.models.base import Distance, Dot, paired


class TransH(Distance):
    relation_width = 2.0  # a translation, then the hyperplane's normal

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        translation, normal = relation.chunk(2, dim=-1)
        # The translation is projected too: the paper asks that it lie in the hyperplane.
        return torch.cat([head + translation, normalize(normal, dim=-1)], dim=-1)

    def squared_distance(self, query: Tensor, tail: Tensor, dot: Dot) -> Tensor:
        point, normal = query.chunk(2, dim=-1)
        # By Pythagoras, projecting the gap takes away its part along the normal.
        along_normal = paired(normal, point) - dot(normal, tail)
        return super().squared_distance(point, tail, dot) - along_normal.square()
