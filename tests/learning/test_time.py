"""Periods, calendars and the time-aware filter, against plain counting."""

import datetime

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform.learning.calendar import Calendar, holds
from kgplatform.learning.ranking import Evaluator
from kgplatform.learning.triples import among, both_ways, union
from kgplatform.store import periods

NODES = 8


def packed(*pairs):
    return periods.pack(*periods.encode(np.array(pairs, float)).T)


@given(st.dates(), st.integers(0, 3000))
def test_days_are_counted_as_the_calendar_does(day, length):
    later = day + min(datetime.timedelta(length), datetime.date.max - day)
    period = packed([date.year * 10_000 + date.month * 100 + date.day for date in (day, later)])
    first, last = Calendar("day").ticks(period)
    assert last - first == (later - day).days
    assert Calendar("day").between(first, last) == period
    first, last = Calendar("year").ticks(period)
    assert last - first == later.year - day.year


@pytest.mark.parametrize(
    ("unit", "start", "end", "ticks"),
    [
        ("day", 20200000, 20200000, 366),
        ("day", 20190200, None, 28),
        ("month", None, 19950000, 12),
        ("year", -430000 + 315, 140000, 58),
        ("year", 19900000, 19800000, 1),
        ("year", -(10**14), -(10**14), 1),
    ],
)
def test_vague_open_ancient_and_backward_periods_have_a_length(unit, start, end, ticks):
    first, last = Calendar(unit).ticks(packed((start, end)))
    assert last - first + 1 == ticks


def test_the_unit_suits_the_dates():
    def unit(*dates):
        return Calendar.of(np.append(packed(*((date, None) for date in dates)), 0)).unit

    assert unit(20140101, 20141231) == "day"
    assert unit(20000101, 20141231) == unit(20140100, 20141200) == "month"
    assert unit(19000101, 20141231) == unit(20130000, 20140000) == "year"


def test_bins_hold_enough_dates_and_cover_them_all():
    years = np.array([1900] * 2 + [1950] * 3 + [1951] * 9 + [1952, 1953, 2000]) * 10_000
    edges = Calendar().bins(packed(*((year, None) for year in years)), size=4)
    assert (edges + 1970).tolist() == [1900, 1951, 1952, 2001]


def test_a_fact_holds_from_its_start_through_its_end():
    facts = packed(
        (None, None), (19950000, None), (None, 19950000), (19950701, None), (19900000, 19950531)
    )
    june = packed((19950600, None))[0] | periods.INSTANT
    assert holds(facts, june).tolist() == [True, True, True, False, False]


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2**40, 2**62])] * 4), min_size=2))
def test_set_operations_take_numbers_too_large_to_pack(rows):
    table = np.array(rows)
    assert list(map(tuple, union(table))) == sorted(set(rows))
    assert among(table[::2], table[1::2]).tolist() == [row in rows[1::2] for row in rows[::2]]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@settings(max_examples=25)
@given(seed=st.integers(0, 999))
def test_a_rank_is_the_mean_of_the_ranks_in_each_year(device, seed):
    random = np.random.default_rng(seed)
    years = random.integers(1990, 2000, (60, 2)).astype(float)
    years[random.random(years.shape) < 0.25] = np.nan
    triples = random.integers([NODES, 1, NODES], size=(60, 3))
    known = np.column_stack([triples, packed(*10_000 * years)])
    table = torch.tensor(random.integers(4, size=(NODES, 2, NODES)), dtype=torch.float32)

    def held(start, end):  # None stands for any time
        start, end = np.fmax(start, end * np.isnan(start)), np.fmax(start, end)
        return [None] if np.isnan(start) else range(int(start), int(end) + 1)

    edges = [
        (*edge[:3], held(*pair)) for edge, pair in zip(both_ways(known), [*years] * 2, strict=True)
    ]
    expected = []
    for head, step, tail, span in edges:
        ranks, scores = [], table[head, step].numpy()
        for year in span:
            out = {
                other
                for h, s, other, when in edges
                if (h, s) == (head, step) and (year is None or year in when or None in when)
            }
            rivals = np.delete(scores, list(out | {tail}))
            ranks.append(1 + (rivals > scores[tail]).sum() + (rivals == scores[tail]).sum() / 2)
        expected.append(np.mean(ranks))
    evaluator = Evaluator(known, NODES, torch.device(device))
    ranks = evaluator.ranks(lambda h, s, periods: table.to(device)[h, s], known)
    assert ranks.ravel() == pytest.approx(expected, abs=1e-5)
