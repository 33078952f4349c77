import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform.loaders import dates


@pytest.mark.parametrize(
    "text", ["01/02/2024", "2024-13-01", "2023-02-29", "45123", "01-02-03", "3/4", "soon"]
)
def test_doubtful_dates_are_refused(text):
    with pytest.raises(ValueError, match="is not a"):
        dates.parse(text)


@pytest.mark.parametrize(
    "text", ["2024-02-01", "20240201", "2024/2/1", "1 February 2024", "2024-02-01T10:00:00+01:00"]
)
def test_plain_dates_are_read(text):
    assert dates.parse(text) == (20240201, None)


@settings(derandomize=True)
@given(st.integers(-(10**11), 10**11), st.integers(0, 12), st.integers(0, 31), st.integers(0, 8))
def test_spelling_round_trips(year, month, day, precision):
    value = year * 10000 + month * 100 + (day if month else 0)
    assert dates.parse(dates.spell(value)) == (value, None)
    assert dates.parse(dates.spell(year * 10000, precision)) == (year * 10000, precision)


@pytest.mark.parametrize(
    ("julian", "gregorian"),
    [("1582-10-05", "1582-10-15"), ("1700-02-29", "1700-03-11"), ("1917-10-25", "1917-11-07")],
)
def test_julian(julian, gregorian):
    assert dates.from_julian(julian) == gregorian


def test_an_end_closes_the_latest_start_before_it():
    found = dates.periods(["2000", "1980", "1990"], ["1970", "1995"], [])
    assert found == [(None, "1970"), ("1980", None), ("1990", "1995"), ("2000", None)]
