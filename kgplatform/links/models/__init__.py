"""The embedding models, by the names that `--model` takes."""

from kgplatform.links.models.base import Scoring, Timed
from kgplatform.links.models.complex import ComplEx
from kgplatform.links.models.distmult import DistMult
from kgplatform.links.models.hyte import HyTE
from kgplatform.links.models.rotate import RotatE
from kgplatform.links.models.tcomplex import TComplEx
from kgplatform.links.models.transe import TransE
from kgplatform.links.models.transh import TransH

SCORINGS: dict[str, Scoring] = {
    "complex": ComplEx(),
    "distmult": DistMult(),
    "transe": TransE(),
    "transh": TransH(),
    "rotate": RotatE(),
}
TIMED: dict[str, Timed] = {"hyte": HyTE(), "tcomplex": TComplEx()}
