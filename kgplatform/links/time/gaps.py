"""The time that usually passes between an entity's facts, in the manner of TimePlex.

One marries about 25 years after birth, and joins a club as one leaves the last. For each two steps
we count the gaps between the facts of one entity, and between those of strangers. The log of the
ratio says how well a date fits an entity (Jain et al., 2020, fit a Gaussian to the first count).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kgplatform.learning.kernels import in_threads, kernel, shares
from kgplatform.learning.triples import Floats, sample
from kgplatform.store.snapshot import Integers

FEATURES = ("fit_sum", "fit_mean", "fit_best", "fit_worst", "fit_start", "fit_end", "fit_same_step")
UNKNOWN = -(2**40)
"""In place of a tick."""
START, END, INSTANT = range(3)

KINDS = 64  # The rarest steps share the last kind.
MOST_FACTS = 16  # of a hub's facts, this many are looked at
MOST_PAIRS = 2_000_000
WIDTHS = np.array([1, 2, 3, 4, 6, 8, 11, 14, 18, 22, 27, 33, 40, 50, 62, 78, 100, 140, 220])
_SIZES = np.searchsorted(WIDTHS, np.arange(WIDTHS[-1] + 1), side="right")
BUCKETS = np.concatenate([-_SIZES[:0:-1], _SIZES]) + len(WIDTHS)
"""The bucket of each gap, from the most negative that counts to the most positive."""


@dataclass(frozen=True, eq=False)
class Gaps:
    first_fact: Integers  # by entity
    facts: Integers  # [dated edges, 3]: kind, start and end; by entity
    kind: Integers  # by step
    fit: Floats  # [kinds, kinds, 3, 2, buckets]: one's start, end or instant; the other's two

    @classmethod
    def of(cls, edges: Integers, moments: Integers, num_nodes: int, num_steps: int) -> Self:
        """`moments` [edges, 3] has each edge's start, its end, and some tick between them."""
        random = np.random.default_rng(0)
        by_use = np.argsort(-np.bincount(edges[:, 1], minlength=num_steps), kind="stable")
        kind = np.argsort(by_use).clip(max=KINDS - 1)
        order = np.lexsort((random.random(len(edges)), edges[:, 0]))  # any prefix is a sample
        entities, kinds, moments = edges[order, 0], kind[edges[order, 1]], moments[order]
        first = np.searchsorted(entities, np.arange(num_nodes + 1))

        # Pair each fact with the next few of its entity's, going round.
        ones = sample(np.arange(len(edges)), MOST_PAIRS // MOST_FACTS)
        starts, sizes = first[entities[ones]], np.diff(first)[entities[ones]]
        rows, shifts = np.nonzero(np.arange(1, MOST_FACTS + 1) < sizes[:, None])
        others = starts[rows] + (ones[rows] - starts[rows] + shifts + 1) % sizes[rows]
        ones = ones[rows]
        by_kind = np.argsort(kinds, kind="stable")
        low, high = np.searchsorted(kinds[by_kind], [kinds[ones], kinds[ones] + 1])
        strangers = by_kind[random.integers(low, high)] if len(ones) else ones

        shape = kind.max(initial=0) + 1, kind.max(initial=0) + 1, 3, 2, BUCKETS[-1] + 1
        own, chance = (_count(kinds, moments, these, others, shape) for these in (ones, strangers))
        fit = np.log((own + 2) / (chance + 2)).astype(np.float32)
        return cls(first, np.column_stack([kinds, moments[:, :2]]), kind, fit)

    def weigh(self, entities: Integers, steps: Integers, moments: Integers) -> Floats:
        """[entities, FEATURES]: how well a fact of each step, at its moments, fits each entity."""
        starts = self.first_fact[entities]
        stops = np.minimum(self.first_fact[entities + 1], starts + MOST_FACTS)
        cases = np.column_stack([starts, stops, self.kind[steps], moments])
        features = np.zeros((len(cases), len(FEATURES)), np.float32)
        in_threads(
            lambda part: _weigh(self.facts, self.fit, BUCKETS, cases[part], features[part]),
            shares(len(cases)),
        )
        return features


def _count(
    kinds: Integers, moments: Integers, ones: Integers, others: Integers, shape: tuple[int, ...]
) -> Integers:
    counts = np.zeros(np.prod(shape), np.int64)
    for mine, theirs in np.ndindex(3, 2):
        ticks = moments[ones, mine], moments[others, theirs]
        buckets = BUCKETS.take(ticks[0] - ticks[1] + len(BUCKETS) // 2, mode="clip")
        cells = np.ravel_multi_index((kinds[ones], kinds[others], mine, theirs, buckets), shape)
        counts += np.bincount(cells[np.minimum(*ticks) > UNKNOWN], minlength=len(counts))
    return counts.reshape(shape)


@kernel
def _weigh(
    facts: Integers, fit: Floats, buckets: Integers, cases: Integers, features: Floats
) -> None:
    widest = len(buckets) // 2
    for row in range(len(cases)):
        low, high, kind = cases[row, 0], cases[row, 1], cases[row, 2]
        total = by_start = by_end = 0.0
        best, worst, same_step = -9.0, 9.0, -9.0
        for i in range(low, high):
            value = 0.0
            for mine in range(3):
                for theirs in range(2):
                    if cases[row, 3 + mine] > UNKNOWN and facts[i, 1 + theirs] > UNKNOWN:
                        gap = min(max(cases[row, 3 + mine] - facts[i, 1 + theirs], -widest), widest)
                        term = fit[kind, facts[i, 0], mine, theirs, buckets[gap + widest]]
                        value += term
                        by_start += term * (mine != END)
                        by_end += term * (mine == END)
            total += value
            best, worst = max(best, value), min(worst, value)
            if facts[i, 0] == kind:
                same_step = max(same_step, value)
        count = max(high - low, 1)
        values = total, total / count, best, worst, by_start / count, by_end / count, same_step
        for column in range(len(values)):
            features[row, column] = values[column]
