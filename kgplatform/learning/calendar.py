"""Time counted in *ticks*: years, months or days, whichever suits a graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kgplatform.learning.triples import Mask
from kgplatform.store import periods
from kgplatform.store.snapshot import Integers

UNITS = {"day": "D", "month": "M", "year": "Y"}
LONGEST = {"day": 6, "month": 40}  # years, between the 5th and the 95th percentile of the dates


@dataclass(frozen=True)
class Calendar:
    unit: str = "year"

    @classmethod
    def of(cls, dated: Integers) -> Self:
        """The finest unit that most of these periods state, if it leaves the ticks few enough."""
        dates = periods.known_ends(dated[dated > 0])[0] - periods.ZERO
        if len(dates):
            span = np.ptp(np.quantile(dates // 10_000, [0.05, 0.95]))
            for unit, part in [("day", dates % 100), ("month", dates % 10_000)]:
                if span <= LONGEST[unit] and np.mean(part > 0) > 0.5:
                    return cls(unit)
        return cls()

    def ticks(self, dated: Integers) -> tuple[Integers, Integers]:
        """Each period's first and last tick, going by its `known_ends`. Meaningless if undated.

        A period that ends before it starts is taken to end as it starts.
        """
        starts, ends = periods.known_ends(dated)
        first = self._ticks(_days(starts)[0])
        return first, np.maximum(self._ticks(_days(ends)[1]), first)

    def codes(self, ticks: Integers) -> Integers:
        """Each tick as a date that is as precise as the unit."""
        moments = ticks.astype(f"datetime64[{UNITS[self.unit]}]")
        months = moments.astype("datetime64[M]")
        year, month = np.divmod(months.astype(np.int64), 12)
        day = (moments - months).astype("timedelta64[D]").astype(np.int64)
        within = {"year": 0, "month": 100 * (month + 1), "day": 100 * (month + 1) + day + 1}
        return periods.encode((year + 1970) * 10_000 + within[self.unit])

    def between(self, first: Integers, last: Integers) -> Integers:
        return np.asarray(periods.pack(self.codes(first), self.codes(last)))

    def at(self, ticks: Integers) -> Integers:
        """The periods that ask what holds at each tick."""
        return np.asarray(periods.pack(self.codes(ticks), periods.INSTANT))

    def bins(self, dated: Integers, size: int) -> Integers:
        """The first tick of each bin, then the tick after the last one.

        As in HyTE, neighbouring ticks are joined until they hold `size` starts and ends.
        """
        starts, ends = periods.unpack(dated)
        first, last = self.ticks(dated)
        mentions = np.append(first[starts != periods.OPEN], last[ends != periods.OPEN])
        ticks, counts = np.unique(mentions, return_counts=True)
        edges, held = [ticks[0]], 0
        for tick, count in zip(ticks[:-1].tolist(), counts.tolist(), strict=False):
            held += count
            if held >= size:
                edges, held = [*edges, tick + 1], 0
        return np.array([*edges, ticks[-1] + 1])

    def _ticks(self, days: Integers) -> Integers:
        return days.astype("datetime64[D]").astype(f"datetime64[{UNITS[self.unit]}]").view(np.int64)


def is_closed(dated: Integers) -> Mask:
    starts, ends = periods.unpack(dated)
    return np.asarray((starts != periods.OPEN) & (ends > periods.INSTANT))


def holds(dated: Integers, instant: int) -> Mask:
    """Which facts hold at some time in a year, month or day. An open end never comes."""
    starts, ends = periods.unpack(dated)
    first, last = _days(np.array([periods.unpack(instant)[0]]))
    has_begun = (starts == periods.OPEN) | (_days(starts)[0] <= last)
    return np.asarray(has_begun & ((ends == periods.OPEN) | (_days(ends)[1] >= first)))


def _days(codes: Integers) -> tuple[Integers, Integers]:
    """The first and the last day that each date may mean, counted from 1970."""
    year, rest = np.divmod(codes - periods.ZERO, 10_000)
    month, day = np.divmod(rest, 100)
    months = 12 * (year - 1970) + np.stack([np.maximum(month - 1, 0), np.where(month, month, 12)])
    first, following = months.astype("datetime64[M]").astype("datetime64[D]").view(np.int64)
    first = first + np.maximum(day - 1, 0)
    return first, np.where(day, first, following - 1)
