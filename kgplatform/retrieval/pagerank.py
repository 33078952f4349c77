"""Personalised PageRank, with which GRAFT-Net (Sun et al., 2018) and NSM prune their subgraphs."""

import numpy as np
from scipy import sparse

from kgplatform.learning.triples import Doubles, Mask
from kgplatform.store.snapshot import Integers

RESTART = 0.15
TOLERANCE = 1e-10


def pagerank(ends: Integers, weights: Doubles, is_seed: Mask) -> Doubles:
    """Where a walk is found that follows `ends` [2, edges] either way and restarts at seeds."""
    size = len(is_seed)
    one_way = sparse.csr_array((weights, tuple(ends)), shape=(size, size))
    adjacency = one_way + one_way.T - sparse.diags_array(one_way.diagonal())
    degrees = adjacency.sum(axis=0)
    shares = np.divide(1 - RESTART, degrees, out=np.zeros(size), where=degrees > 0)
    ranks = restarts = is_seed / is_seed.sum()
    while True:
        moved = adjacency @ (ranks * shares)
        ranks, before = moved + (1 - moved.sum()) * restarts, ranks
        if not np.abs(ranks - before).sum() > TOLERANCE:
            return np.asarray(ranks)
