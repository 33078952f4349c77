"""From how often hidden facts come back to the chance that a guess is true.

Say the graph lacks a share `missing` of its true facts, and we hide a further share `hidden` of
what it has. Among candidates that look alike, the hidden facts and the truly missing ones then
stand as `(1 - missing) * hidden` to `missing`. If a share p are hidden facts, the chance that one
of the rest is true is `p / (1 - p) * missing / ((1 - missing) * hidden)`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from kgplatform.learning.triples import Doubles, Mask

SUREST = 0.99  # No finite hold-out shows that a guess is certain.


@dataclass(frozen=True, eq=False)
class Calibration:
    """Held-out candidates in bins of rising score."""

    score: Doubles  # each bin's mean
    candidates: Doubles
    hits: Doubles
    hidden: Doubles  # one number: the share of the facts that was hidden

    @classmethod
    def fit(cls, scores: Doubles, hits: Mask, weights: Doubles, hidden: float) -> Self:
        """`scores` must come from a model that never saw these `hits`.

        A row's weight is the number of candidates that it stands for, if they were sampled.
        """
        order = np.argsort(-scores, kind="stable")
        scores, hits, weights = scores[order], hits[order], weights[order]
        # Bins hold equally many hits, so they are narrowest at the top, where thresholds fall.
        per_bin = max(3 * np.sqrt(hits.sum()), 10)
        # Misses end bins too, or a long barren stretch would borrow its neighbour's hit rate.
        misses = np.log2(1 + (weights * ~hits).cumsum() / per_bin)
        bins = ((hits.cumsum() - hits) // per_bin + np.floor(misses)).astype(int)
        bins = bins[np.searchsorted(-scores, -scores)]  # Equal scores share a bin.
        sums = np.array(
            [np.bincount(bins, column) for column in (scores * weights, weights, hits)], float
        )
        totals, candidates, found = sums[:, sums[1] > 0][:, ::-1]
        return cls(totals / candidates, candidates, found, np.array([hidden]))

    def confidence(self, scores: Doubles, missing: float) -> Doubles:
        """Rises with the score: bins that are out of order are pooled, then interpolated."""
        if not len(self.score):
            return np.zeros(len(scores))
        shares = self._share_true(self._rates, missing)
        return np.interp(scores, self.score, np.minimum(shares, SUREST))

    def hit_rate(self, scores: Doubles) -> Doubles:
        """As `confidence`, for where a miss is known to be wrong."""
        if not len(self.score):
            return np.zeros(len(scores))
        return np.interp(scores, self.score, np.minimum(self._rates, SUREST))

    def table(self, missing: float) -> pd.DataFrame:
        """One row a bin. `observed` is what its own `hits` make of the share that is true."""
        observed = np.minimum(self._share_true(self.hits / (self.candidates + 1), missing), 1)
        return pd.DataFrame(
            {
                "confidence": self.confidence(self.score, missing),
                "observed": observed,
                "candidates": self.candidates.round().astype(int),
                "hits": self.hits.astype(int),
            }
        )

    @property
    def _rates(self) -> Doubles:
        rates = self.hits / (self.candidates + 1)
        return np.asarray(isotonic_regression(rates, weights=self.candidates).x)

    def _share_true(self, rates: Doubles, missing: float) -> Doubles:
        return rates / (1 - rates) * missing / ((1 - missing) * self.hidden)
