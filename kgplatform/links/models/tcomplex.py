"""TComplEx (Lacroix et al., 2020), with TimePlex's term for a tail's own time (Jain et al., 2020):

    Re <h, r ∘ (1 + τ), conj(t)> + Re <r', τ', conj(t)>

A bin of time has the vectors τ and τ'. The 1 is the part of a relation that does not change, as in
TNTComplEx. An undated fact has τ = τ' = 0, and so is scored by ComplEx.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from kgplatform.links.models.base import Timed, as_complex, as_real
from kgplatform.links.models.complex import ComplEx


class TComplEx(ComplEx, Timed):
    relation_width = 2.0  # r and r'; a bin's τ and τ' likewise

    def at(self, relation: Tensor, time: Tensor) -> Tensor:
        width = relation.shape[-1] // 2
        changing = as_real(as_complex(relation) * as_complex(time))
        return changing + pad(relation[..., :width], (0, width))

    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        factor, offset = relation.chunk(2, dim=-1)
        return super().query(head, factor) + offset

    def relation_query(self, head: Tensor, tail: Tensor) -> Tensor:
        return pad(super().relation_query(head, tail), (0, head.shape[-1]))

    def time_query(self, head: Tensor, relation: Tensor, tail: Tensor) -> Tensor:
        """The vector whose dot product with a bin's is the part of the score that changes."""
        factor, offset = relation.chunk(2, dim=-1)
        queries = as_complex(torch.stack([super().query(head, factor), offset], dim=1))
        return as_real(queries.conj() * as_complex(tail)[:, None]).flatten(1)
