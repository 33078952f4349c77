"""Dates for facts, as users get them: in the graph's own integers, open where that is usual."""

import numpy as np
import pandas as pd

from kgplatform.learning.triples import among, without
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
    dated = snapshot.dated_facts
    periods = dated[among(dated[:, :3], triple[None]), 3]
    return _dates(periods).assign(confidence=1.0, reason="The graph states it.")


def undated(snapshot: Snapshot) -> Integers:
    """The facts that have no dates, though enough like them do, and no dates were rejected."""
    facts = without(snapshot.facts, snapshot.dated_facts[:, :3], snapshot.rejected)
    facts = without(facts, snapshot.dated_valid[:, :3], snapshot.dated_test[:, :3])
    return facts[_count(snapshot, snapshot.dated_facts)[facts[:, 1]] >= FEWEST]


def usually_dated(snapshot: Snapshot, triples: Integers) -> Integers:
    """The positions of the triples of relations most of whose facts have dates."""
    dated, facts = (
        _count(snapshot, rows) for rows in (snapshot.dated_facts, snapshot.rows("facts"))
    )
    return np.flatnonzero((2 * dated > facts)[triples[:, 1]])


def repetition(snapshot: Snapshot, triple: Integers) -> str:
    """The reason for guessing a fact that the graph has for other dates."""
    ends = stated(snapshot, triple).to_dict("records")
    times = "once" if len(ends) == 1 else f"{len(ends)} times, the last"
    return f"The graph has this fact {times} {spell_period(ends[-1]['start'], ends[-1]['end'])}."


def _dates(periods: Integers) -> pd.DataFrame:
    starts, ends = map(packed.decode, packed.unpack(periods))
    return pd.DataFrame({"start": starts, "end": ends}).astype("Int64")


def _count(snapshot: Snapshot, facts: Integers) -> Integers:
    return np.bincount(facts[:, 1], minlength=len(snapshot.relations))
