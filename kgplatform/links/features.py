"""Features as named columns, to and from the tables that kernels and trees take."""

import numpy as np

from kgplatform.learning.triples import Floats, Mask

Features = dict[str, Floats]


def named(names: tuple[str, ...], table: Floats, prefix: str = "") -> Features:
    return {prefix + name: column for name, column in zip(names, table.T, strict=True)}


def matrix(features: Features, names: list[str], rows: Mask | slice = slice(None)) -> Floats:
    return np.array([features[name][rows] for name in names], np.float32).T
