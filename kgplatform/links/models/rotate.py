"""RotatE (Sun et al., 2019): -‖h ∘ exp(iθ) - t‖, in the Euclidean norm as in PyG."""

import torch
from torch import Tensor

from kgplatform.links.models.base import Distance, as_complex, as_real


class RotatE(Distance):
    relation_width = 0.5  # one angle for each complex number
    relation_scale = 1.0

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return as_real(as_complex(head) * torch.complex(relation.cos(), relation.sin()))
