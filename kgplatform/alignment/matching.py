"""From scored pairs to matches: sparse Sinkhorn balancing, in which an entity may stay single."""

import numpy as np
from scipy import sparse

from kgplatform.alignment.problem import Scored
from kgplatform.learning.triples import Doubles, Mask, spans
from kgplatform.store.snapshot import Integers

SWEEPS = 30
HIGHEST = 300  # the exponential of a score must stay far from overflowing


def balance(scored: Scored) -> Doubles:
    """Each pair's share. An entity's shares add up to at most 1; the rest is for no match."""
    lefts, rights = scored.pairs.T
    shape = scored.pairs.max(axis=0, initial=0) + 1
    odds = np.exp(np.minimum(scored.scores, HIGHEST))
    rows = sparse.csr_array((odds, rights, np.searchsorted(lefts, np.arange(shape[0] + 1))), shape)
    columns, down = rows.T, np.ones(shape[1])
    for _ in range(SWEEPS):
        across = 1 / (rows @ down + 1)
        down = 1 / (columns @ across + 1)
    across = 1 / (rows @ down + 1)
    return np.asarray(odds * across[lefts] * down[rights])


def balanced(scored: Scored, taken: Integers) -> tuple[Integers, Doubles]:
    """The pairs among the entities that are not `taken`, and their shares."""
    scored = only(scored, free(scored.pairs, taken))
    return scored.pairs, balance(scored)


def free(pairs: Integers, taken: Integers) -> Mask:
    """Which pairs have neither entity in a pair that is `taken`."""
    return ~(np.isin(pairs[:, 0], taken[:, 0]) | np.isin(pairs[:, 1], taken[:, 1]))


def only(scored: Scored, chosen: Mask | Integers) -> Scored:
    return Scored(scored.pairs[chosen], scored.scores[chosen])


def firsts(owners: Integers, values: Doubles) -> Integers:
    """The position of each owner's greatest value. Of equals, the first."""
    greatest = np.full(owners.max(initial=0) + 1, -np.inf)
    np.maximum.at(greatest, owners, values)
    tops = np.flatnonzero(values == greatest[owners])
    return tops[np.unique(owners[tops], return_index=True)[1]]


def mutual(pairs: Integers, shares: Doubles) -> Integers:
    """The positions of the pairs whose entities are each other's first choice."""
    return np.intersect1d(firsts(pairs[:, 0], shares), firsts(pairs[:, 1], shares))


def positions(pairs: Integers, wanted: Integers) -> Integers:
    """Where each of `wanted` stands among the sorted `pairs`, or -1."""
    if not len(pairs):
        return np.full(len(wanted), -1)
    keys, sought = (part[:, 0] << 32 | part[:, 1] for part in (pairs, wanted))
    found = np.searchsorted(keys[:-1], sought)
    return np.where(keys[found] == sought, found, -1)


def ranks(pairs: Integers, shares: Doubles, truth: Integers, candidates: int) -> Doubles:
    """Each true partner's rank, ties averaged. Those off the shortlist tie for the last places."""
    starts, stops = np.searchsorted(pairs[:, 0], [truth[:, 0], truth[:, 0] + 1])
    found = positions(pairs, truth)
    owners, rivals = spans(starts, stops)
    signs = np.sign(shares[rivals] - shares[found[owners]])
    ahead = np.bincount(owners, (signs + 1) / 2, len(truth)) + 0.5
    return np.where(found >= 0, ahead, (stops - starts + 1 + candidates) / 2)
