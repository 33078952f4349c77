"""HyTE (Dasgupta et al., 2018): -‖P(h) + P(r) - P(t)‖, where P projects onto a bin's hyperplane.

That is TransH, with the normal given by the time instead of the relation. An undated fact has a
normal of zero, and so is scored by TransE.
"""

import torch
from torch import Tensor

from kgplatform.links.models.base import Timed
from kgplatform.links.models.transh import TransH


class HyTE(TransH, Timed):
    relation_width = 1.0
    entity_scale = relation_scale = time_scale = 0.05
    is_tied = True
    is_linear = False

    def at(self, relation: Tensor, time: Tensor) -> Tensor:
        return torch.cat([relation, time], dim=-1)
