"""TComplEx (Lacroix et al., 2020): Re <h, r ∘ (1 + τ), conj(t)>, with a vector τ for each bin.

The 1 is the part of a relation that does not change, as in their TNTComplEx. An undated fact has
τ = 0, and so is scored by ComplEx.
"""

from torch import Tensor

from kgplatform.links.models.base import Timed, as_complex, as_real
from kgplatform.links.models.complex import ComplEx


class TComplEx(ComplEx, Timed):
    def at(self, relation: Tensor, time: Tensor) -> Tensor:
        return relation + as_real(as_complex(relation) * as_complex(time))
