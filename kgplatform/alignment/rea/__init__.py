"""REA (Pei et al., 2020): alignment that learns which of its seeds to trust."""

from kgplatform.alignment.rea.rounds import fit

__all__ = ["fit"]
