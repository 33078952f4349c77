"""How a period lies among those of like facts: the same triple's, the same pair's, an entity's."""

from typing import NamedTuple, Self

import numpy as np

from kgplatform.learning.kernels import in_threads, kernel, shares
from kgplatform.learning.triples import Floats
from kgplatform.store.snapshot import Integers

FEATURES = (
    "count",
    "since_first",  # ticks from the earliest start to the period's
    "until_last",  # from the period's start to the latest
    "since_previous",  # from the nearest start that is not later
    "until_next",
    "since_end",  # from the nearest end to the period's start
    "until_start",  # from the period's end to the nearest start
    "end_gap",  # from the nearest end to the period's
    "covered",  # the largest share of the period that one of them covers
    "overlaps",
    "same",
    "near",  # how many start within a few ticks
    "around",  # and within many
)
COVERED = FEATURES.index("covered")
WINDOW = 16  # periods on either side, by start, that are looked at one by one


class Ledger(NamedTuple):
    """Periods filed by key, and by first tick within a key."""

    key: Integers
    first: Integers
    last: Integers

    @classmethod
    def of(cls, keys: Integers, first: Integers, last: Integers) -> Self:
        order = np.lexsort((first, keys))
        return cls(keys[order], first[order], last[order])

    def compare(self, keys: Integers, first: Integers, last: Integers) -> Floats:
        """[keys, FEATURES]. NaN where there is nothing to compare with."""
        cases = np.column_stack([*np.searchsorted(self.key, [keys, keys + 1]), first, last])
        features = np.full((len(keys), len(FEATURES)), np.nan, np.float32)
        in_threads(
            lambda part: _compare(self.first, self.last, cases[part], features[part]),
            shares(len(cases)),
        )
        return features


@kernel
def _compare(firsts: Integers, lasts: Integers, cases: Integers, features: Floats) -> None:
    for row in range(len(cases)):
        low, high, first, last = cases[row]
        features[row, 0] = high - low
        if low == high:
            continue
        place = _count_until(firsts, low, high, first)
        since_end = until_start = end_gap = 2**40
        covered = overlaps = same = 0
        for i in range(max(place - WINDOW, low), min(place + WINDOW, high)):
            since_end = _nearer(since_end, first - lasts[i])
            until_start = _nearer(until_start, firsts[i] - last)
            end_gap = _nearer(end_gap, last - lasts[i])
            shared = min(last, lasts[i]) - max(first, firsts[i]) + 1
            covered = max(covered, shared)
            overlaps += shared > 0
            same += firsts[i] == first and lasts[i] == last
        features[row, 1] = first - firsts[low]
        features[row, 2] = firsts[high - 1] - first
        if place > low:
            features[row, 3] = first - firsts[place - 1]
        if place < high:
            features[row, 4] = firsts[place] - first
        features[row, 5] = since_end
        features[row, 6] = until_start
        features[row, 7] = end_gap
        features[row, 8] = covered / (last - first + 1)
        features[row, 9] = overlaps
        features[row, 10] = same
        for column, reach in ((11, 3), (12, 20)):
            before = _count_until(firsts, low, place, first - reach - 1)
            features[row, column] = _count_until(firsts, place, high, first + reach) - before


@kernel
def _nearer(gap: int, other: int) -> int:
    return other if abs(other) < abs(gap) else gap


@kernel
def _count_until(ticks: Integers, low: int, high: int, tick: int) -> int:
    """The first position in `low:high` whose tick is later than `tick`."""
    while low < high:
        middle = (low + high) >> 1
        if ticks[middle] <= tick:
            low = middle + 1
        else:
            high = middle
    return low
