"""A guess's life in a locked graph: written by a run, then accepted, rejected or undone."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.errors import KGPlatformError
from kgplatform.store import edges, entities, writer
from kgplatform.store.graph import StoredGraph

TRIPLE = ["head", "relation", "tail"]
DETAILS = ["start", "end", "confidence", "reason"]


def checked(guesses: pd.DataFrame) -> pd.DataFrame:
    """Somebody's own guesses, fit to be written: the most confident row of each triple."""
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
    table = table[[*TRIPLE, "confidence", "reason"]].sort_values(
        "confidence", ascending=False, kind="stable"
    )
    return table.drop_duplicates(TRIPLE, ignore_index=True)


def locate(graph: StoredGraph, guesses: pd.DataFrame) -> pa.Table:
    """Edges from the columns `head`, `relation` and `tail`, as ids, and those of `DETAILS`."""
    columns = {name: pa.array(guesses[name]) for name in ("relation", *DETAILS) if name in guesses}
    for end in ("head", "tail"):
        columns[end] = entities.find(graph, guesses[end].tolist())
        if (absent := columns[end] == entities.ABSENT).any():
            raise KGPlatformError(
                f"{graph.name} has no entity with the id {guesses[end][absent].iloc[0]!r}. "
                "Nothing was written."
            )
    return edges.table(len(guesses), **columns, status="predicted", negative=False)


def write(graph: StoredGraph, guesses: pa.Table, run: str) -> int:
    """Write those `guesses` that are not there, known or rejected. Returns how many."""
    return writer.write_edges(graph, edges.replace(guesses, run=run))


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
