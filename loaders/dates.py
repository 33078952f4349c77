"""Dates as text, and as the integer `year * 10000 + month * 100 + day`.

Years are astronomical (1 BCE is 0), and an unknown month or day is 0.
"""

import calendar
import contextlib
import re
from collections.abc import Iterable
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from kgplatform.errors import KGPlatformError

YEAR, MONTH, DAY = 9, 10, 11  # Wikidata's scale of precision, on which a century is 7

ISO = re.compile(
    r"(?P<year>[+-]?[\d#]{1,12})(?:-(?P<month>[\d#]{1,2})(?:-(?P<day>[\d#]{1,2}))?)?"
    r"(?:[T ](?P<time>\d\d?:[\d:.]+))?(?:Z|[+-]\d\d:?\d\d)?(?:/(?P<precision>\d|1[0-4]))?",
    re.ASCII,
)
SPELLINGS = {
    "%Y/%m/%d": DAY,
    "%Y.%m.%d": DAY,
    **dict.fromkeys(("%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y"), DAY),
    **dict.fromkeys(("%B %Y", "%b %Y"), MONTH),
}


class Date(NamedTuple):
    value: int
    precision: int | None = None
    """Only when coarser than a year."""


def parse(text: str, pattern: str | None = None) -> Date | None:
    """Read a date; None if the text says that it is unknown, ValueError if it is no date.

    Takes ISO 8601, YAGO's masks (`19##-##-##`), KGTK's precision (`1960-01-01T00:00:00Z/9`), and
    the spellings that leave no doubt which number is the month. `pattern` is for `strptime`.
    """
    if not text:
        return None
    if pattern:
        with contextlib.suppress(ValueError):
            precision = DAY if "%d" in pattern else MONTH if re.search("%[mbB]", pattern) else YEAR
            return _strptime(text, pattern, precision)
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    # A bare 45123 is a spreadsheet's count of days, and 01-02-03 could be any of three dates.
    doubtful = re.fullmatch(r"\d{5,}|\d\d?-\d\d?-\d\d?|\d+/\d+", text)
    if not doubtful and (match := ISO.fullmatch(text)):
        return _from_iso(match)
    for spelling, precision in SPELLINGS.items():
        with contextlib.suppress(ValueError):
            return _strptime(text, spelling, precision)
    raise ValueError(f"{text!r} is not a date: write YYYY-MM-DD, or give --date-format")


def required(text: str | int) -> int:
    """The date that a user gave as an option."""
    with contextlib.suppress(ValueError):
        if date := parse(str(text)):
            return date.value
    raise KGPlatformError(f"{text!r} is not a date. Write YYYY, YYYY-MM or YYYY-MM-DD.")


def _from_iso(match: re.Match[str]) -> Date | None:
    if not match["year"].strip("#+-"):
        return None
    year = int(match["year"].replace("#", "0"))
    month, day = (int(part) if part.isdigit() else 0 for part in match.groups("")[1:3])
    masked = match["year"].count("#")
    precision = int(match["precision"] or (max(YEAR - masked, 0) if masked else DAY))
    # Wikidata, whose dates state their precision, holds some days such as 30 February.
    checked = 1 <= month <= 12 and not match["precision"]
    if month > 12 or day > (calendar.monthrange(2000 + year % 400, month)[1] if checked else 31):
        raise ValueError(f"{match[0]!r} is not a day of the calendar")
    return _date(year, month, day, precision)


def _strptime(text: str, pattern: str, precision: int) -> Date:
    moment = datetime.strptime(text, pattern)
    return _date(moment.year, moment.month, moment.day, precision)


def _date(year: int, month: int, day: int, precision: int) -> Date:
    month = month if precision >= MONTH else 0
    day = day if month and precision >= DAY else 0
    return Date(year * 10000 + month * 100 + day, precision if precision < YEAR else None)


def spell(value: int, precision: int | None = None) -> str:
    """The text that `parse` reads back as this date."""
    year, month, day = _split(value)
    text = f"{year:04}" if 0 <= year <= 9999 else f"{year:+05}"
    if precision is not None:
        return f"{text}-00-00/{precision}"
    return text + "".join(f"-{part:02}" for part in (month, day) if part)


def spell_period(start: int | None, end: int | None) -> str:
    """Such as `from 1990 until 1995-06`."""
    parts = {"from": start, "until": end}
    return " ".join(f"{word} {spell(date)}" for word, date in parts.items() if date is not None)


def respell(text: str, pattern: str) -> str:
    """A day in the user's `strptime` pattern as YYYY-MM-DD. Any other text is left as it is."""
    try:
        return datetime.strptime(text, pattern).date().isoformat() if "%d" in pattern else text
    except ValueError:
        return text


def astronomical(text: str) -> str:
    """Renumber a date from a source that has no year 0, where 44 BCE is written -44."""
    return re.sub(r"^-0*([1-9]\d*)(?=-|$)", lambda year: f"{1 - int(year[1]):+05}", text)


def from_julian(text: str) -> str:
    """The Gregorian date of a day in the Julian calendar."""
    date = salvage(f"{text}/{DAY}")
    if not date or not date.value % 100:
        return text
    year, month, day = _split(date.value)
    # Count from March, so that a leap day is the last of its year. 1 March 0 is day 0.
    year, month = divmod(year * 12 + month - 3, 12)
    days = 365 * year + year // 4 + (153 * month + 2) // 5 + day - 1
    gregorian = str(np.datetime64("0000-02-28") + np.timedelta64(days, "D"))
    year, month, day = map(int, gregorian.rsplit("-", 2))
    return spell(year * 10000 + month * 100 + day)


def _split(value: int) -> tuple[int, int, int]:
    return value // 10000, value % 10000 // 100, value % 100


Period = tuple[str | None, str | None]


def periods(starts: Iterable[str], ends: Iterable[str], points: Iterable[str]) -> list[Period]:
    """Pair the starts and ends stated for one fact. A point in time is a period of its own."""
    first, last = (sorted(set(texts), key=_order) for texts in (starts, ends))
    paired: list[Period] = []
    if len(first) == len(last):
        paired += zip(first, last, strict=True)
    else:
        for start, following in zip_longest(first, first[1:]):
            while last and _order(last[0]) < _order(start):
                paired.append((None, last.pop(0)))
            closed = last and (following is None or _order(last[0]) <= _order(following))
            paired.append((start, last.pop(0) if closed else None))
        paired += [(None, end) for end in last]
    return paired + [(point, point) for point in sorted(set(points))]


def _order(text: str) -> int:
    date = salvage(text)
    return date.value if date else 0


def salvage(text: str) -> Date | None:
    """Read a publisher's date, falling back to its year where the rest is malformed."""
    for part in (text, *re.findall(r"^[+-]?\d{1,4}(?=-)", text)):
        with contextlib.suppress(ValueError):
            return parse(part)
    return None
