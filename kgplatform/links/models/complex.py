"""ComplEx (Trouillon et al., 2016): Re <h, r, conj(t)>, with N3 (Lacroix et al., 2018)."""

from torch import Tensor

from kgplatform.links.models.base import Bilinear, as_complex, as_real


class ComplEx(Bilinear):
    def query(self, head: Tensor, relation: Tensor) -> Tensor:
        return as_real(as_complex(head) * as_complex(relation))

    def relation_query(self, head: Tensor, tail: Tensor) -> Tensor:
        return as_real(as_complex(head).conj() * as_complex(tail))

    def shrinkage(self, vectors: Tensor) -> Tensor:
        numbers = as_complex(vectors)
        moduli = numbers.real.square().addcmul_(numbers.imag, numbers.imag).sqrt_()
        return as_real(numbers * moduli.mul_(3))
