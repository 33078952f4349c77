"""A fact's start and end as one integer, so that a dated fact is a row of four.

A date is as in `loaders.dates`. Period 0 is undated. The functions that take arrays serve NumPy
and torch alike.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

OPEN = 0
"""The code of a date that is not known."""
INSTANT = 1
"""In place of an end: the query asks what holds at its start, whenever that began or ended."""
ZERO = 2**30
FURTHEST = 100_000 * 10_000  # Models see a year beyond ±100,000 as that year.


def encode(dates: Any) -> Integers:
    """Codes that sort as the dates do. NaN is an open end."""
    dates = np.asarray(dates, np.float64)
    return np.where(np.isnan(dates), OPEN, dates.clip(-FURTHEST, FURTHEST) + ZERO).astype(np.int64)


def decode(codes: Integers) -> NDArray[np.float64]:
    return np.where(codes > INSTANT, codes - ZERO, np.nan)


def pack(starts: Any, ends: Any) -> Any:
    return starts << 32 | ends


def unpack(periods: Any) -> tuple[Any, Any]:
    return periods >> 32, periods & (2**32 - 1)


def known_ends(periods: Any) -> tuple[Any, Any]:
    """The codes of the start and the end. With one unknown, the other stands for both."""
    starts, ends = unpack(periods)
    ends = ends * (ends > INSTANT)
    return starts + (starts == OPEN) * ends, ends + (ends == OPEN) * starts


def are_dates(values: NDArray[np.float64]) -> bool:
    """Whether all could be dates of ours. An attached graph's `start` may mean anything."""
    months, days = np.divmod(values[~np.isnan(values)] % 10_000, 100)
    return bool(np.all((months <= 12) & (days <= 31 * (months > 0))))
