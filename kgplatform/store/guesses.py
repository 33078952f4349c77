"""A guess's life in a locked graph: written by a run, then accepted, rejected or undone."""

import time
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.errors import KGPlatformError
from kgplatform.progress import log
from kgplatform.store import edges, entities, runs, writer
from kgplatform.store.graph import StoredGraph
from kgplatform.store.runs import RunEntry

TRIPLE = ["head", "relation", "tail"]
DETAILS = ["start", "end", "confidence", "reason"]


def checked(guesses: pd.DataFrame) -> pd.DataFrame:
    """Somebody's own guesses, fit to be written: the most confident row of each fact."""
    if absent := [name for name in [*TRIPLE, "confidence"] if name not in guesses.columns]:
        raise KGPlatformError(f"The predictions have no column called {' or '.join(absent)}.")
    confidence = pd.to_numeric(guesses["confidence"], errors="coerce")
    if not confidence.between(0, 1).all():
        raise KGPlatformError(
            "Every confidence must be from 0 to 1. Apply a sigmoid to raw scores."
        )
    if guesses[TRIPLE].isna().any(axis=None) or (guesses["relation"] == "").any():
        raise KGPlatformError("Every prediction needs a head, a relation and a tail.")
    table = guesses.astype(dict.fromkeys(TRIPLE, str)).assign(confidence=confidence)
    table["reason"] = table["reason"].astype("string") if "reason" in table else None
    table["relation"] = table["relation"].replace({type: type + "_" for type in edges.RESERVED})
    dates = [name for name in ("start", "end") if name in table]
    try:
        table = table.astype(dict.fromkeys(dates, "Int64"))
    except (TypeError, ValueError) as error:
        raise KGPlatformError("A start or an end is an integer, such as 19900517.") from error
    table = table[[*TRIPLE, *dates, "confidence", "reason"]]
    table = table.sort_values("confidence", ascending=False, kind="stable")
    return table.drop_duplicates([*TRIPLE, *dates], ignore_index=True)


def locate(graph: StoredGraph, guesses: pd.DataFrame, other: StoredGraph | None = None) -> pa.Table:
    """Edges from the columns `head`, `relation` and `tail`, as ids, and those of `DETAILS`.

    The tails are in `other`, if it is given.
    """
    columns = {name: pa.array(guesses[name]) for name in ("relation", *DETAILS) if name in guesses}
    for end, owner in (("head", graph), ("tail", other or graph)):
        columns[end] = entities.find(owner, guesses[end].tolist())
        if (absent := columns[end] == entities.ABSENT).any():
            raise KGPlatformError(
                f"{owner.name} has no entity with the id {guesses[end][absent].iloc[0]!r}. "
                "Nothing was written."
            )
    return edges.table(len(guesses), **columns, status="predicted", negative=False)


def write(graph: StoredGraph, guesses: pa.Table, run: str) -> int:
    """Write those `guesses` that are not there, known or rejected. Returns how many."""
    return writer.write_edges(graph, edges.replace(guesses, run=run))


def write_run(graph: StoredGraph, guesses: pa.Table, kind: runs.Kind, **details: Any) -> RunEntry:
    """Write `guesses` under a new run, which has these `details`."""
    began = time.perf_counter()
    entry = runs.begin(graph, kind, **details)
    log.info("Writing guesses as the run %s.", entry.id)
    written = write(graph, guesses, entry.id)
    seconds = time.perf_counter() - began
    runs.update(graph.connection, entry, state="finished", written=written, seconds=seconds)
    return replace(entry, state="finished", written=written, seconds=seconds)


def of_run(graph: StoredGraph, run: str) -> pa.Table:
    """A run's edges. Those that were accepted have the status `fact`."""
    return edges.read(graph, entities.all_nodes(graph), run)


def settle(graph: StoredGraph, guesses: pa.Table, status: str) -> None:
    """Make guesses facts, or rejections. They keep their run, confidence and reason."""
    writer.write_edges(graph, edges.replace(guesses, status=status))


def remove(graph: StoredGraph, run: str, statuses: Collection[str]) -> int:
    doomed = of_run(graph, run).filter(pc.field("status").isin(list(statuses)))
    edges.delete(graph, doomed["edge"].to_pylist())
    return len(doomed)
