"""Dates for facts, as users get them: in the graph's own integers, open where that is usual."""

from bisect import bisect_left, bisect_right

import numpy as np
import pandas as pd

from kgplatform.learning.triples import without
from kgplatform.links.evidence import Evidence
from kgplatform.links.time.dating import Dater
from kgplatform.loaders.dates import spell_period
from kgplatform.store import periods as packed
from kgplatform.store.snapshot import Integers, Snapshot

FEWEST = 10  # dated facts of a relation, for its undated ones to be given dates


def estimate(
    dater: Dater, evidence: Evidence, snapshot: Snapshot, triples: Integers
) -> pd.DataFrame:
    """`start`, `end`, `confidence` and `reason`. An end that most like facts lack is left open."""
    periods, confidence = dater(evidence, triples)
    dated = snapshot.dated_facts
    starts, ends = (
        codes * (2 * _count(snapshot, dated[like > 0]) >= _count(snapshot, dated))[triples[:, 1]]
        for codes, like in zip(packed.unpack(periods), packed.unpack(dated[:, 3]), strict=True)
    )
    reasons = [
        f"The dates are estimated: such periods overlap the true one in {chance:.0%} of cases."
        for chance in confidence
    ]
    return _dates(packed.pack(starts, ends)).assign(confidence=confidence, reason=reasons)


def stated(snapshot: Snapshot, triple: Integers) -> pd.DataFrame:
    """As `estimate`, for the periods that the graph itself gives a triple."""
    return _dates(_periods(snapshot, triple)).assign(confidence=1.0, reason="The graph states it.")


def undated(snapshot: Snapshot) -> Integers:
    """The facts that have no dates, though enough like them do, and no dates were rejected."""
    facts = without(snapshot.facts, snapshot.dated_facts[:, :3], snapshot.rejected)
    facts = without(facts, snapshot.dated_valid[:, :3], snapshot.dated_test[:, :3])
    return facts[_count(snapshot, snapshot.dated_facts)[facts[:, 1]] >= FEWEST]


def with_dates(
    dater: Dater, evidence: Evidence, snapshot: Snapshot, guesses: pd.DataFrame
) -> pd.DataFrame:
    """A period for each guess of a relation most of whose facts have one."""
    triples = guesses[["head", "relation", "tail"]].to_numpy(np.int64)
    dated, facts = _count(snapshot, snapshot.dated_facts), _count(snapshot, snapshot.rows("facts"))
    rows = np.flatnonzero((2 * dated > facts)[triples[:, 1]])
    dates = estimate(dater, evidence, snapshot, triples[rows]).set_axis(guesses.index[rows])
    reasons = guesses["reason"].tolist()
    for row, reason in zip(rows, dates["reason"], strict=True):
        reasons[row] += f" {reason}"
    return guesses.assign(reason=reasons).join(dates[["start", "end"]])


def repetition(snapshot: Snapshot, triple: Integers) -> str:
    """The reason for guessing a fact that the graph has for other dates."""
    periods = _periods(snapshot, triple)
    ends = packed.decode(np.array(packed.unpack(periods[-1])))
    last = spell_period(*(None if np.isnan(date) else int(date) for date in ends))
    times = "once" if len(periods) == 1 else f"{len(periods)} times, the last"
    return f"The graph has this fact {times} {last}."


def _periods(snapshot: Snapshot, triple: Integers) -> Integers:
    dated, key = snapshot.dated_facts, triple.tolist()
    start, stop = (
        find(dated, key, key=lambda row: row[:3].tolist()) for find in (bisect_left, bisect_right)
    )
    return dated[start:stop, 3]


def _dates(periods: Integers) -> pd.DataFrame:
    starts, ends = map(packed.decode, packed.unpack(periods))
    return pd.DataFrame({"start": starts, "end": ends}).astype("Int64")


def _count(snapshot: Snapshot, facts: Integers) -> Integers:
    return np.bincount(facts[:, 1], minlength=len(snapshot.relations))
