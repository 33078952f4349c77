"""KDCoE (Chen et al., 2018): a model of facts and a model of texts that teach each other."""

from kgplatform.alignment.kdcoe.cotraining import fit

__all__ = ["fit"]
