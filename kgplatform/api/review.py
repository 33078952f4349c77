"""Runs, and what becomes of their guesses."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TypedDict

import pandas as pd
import pyarrow as pa

from kgplatform.api import aligners, models
from kgplatform.api.handle import run_folder
from kgplatform.api.tasks import task_of
from kgplatform.errors import KGPlatformError
from kgplatform.loaders import verdicts
from kgplatform.store import catalogue, entities, guesses, matches, reader, runs
from kgplatform.store.connection import Connection
from kgplatform.store.graph import StoredGraph
from kgplatform.store.names import listed, named_triples, resolve_relation
from kgplatform.store.runs import RunEntry
from kgplatform.store.snapshot import Vocabulary


class Accepted(TypedDict):
    run: str
    accepted: int
    rejected: int


class Undone(TypedDict):
    run: str
    removed: int


class ReviewMethods:
    def __init__(self, connection: Connection, home: Path) -> None:
        self._connection = connection
        self._home = home

    def runs(self, graph: str | None = None) -> pd.DataFrame:
        """The runs of one graph or of all, oldest first."""
        if graph:
            catalogue.open_graph(self._connection, graph)
        columns = [field.name for field in fields(RunEntry)]
        table = pd.DataFrame(runs.search(self._connection, graph), columns=columns)
        return table.rename(columns={"id": "run"}).astype({"written": "Int64"})

    def predictions(self, run: str, out: str | Path | None = None) -> pd.DataFrame:
        """A run's guesses, best first. `out` gets the undecided ones as CSV, for review."""
        entry = self._enrichment(run)
        graph = catalogue.open_graph(self._connection, entry.graph)
        other = catalogue.open_graph(self._connection, entry.other) if entry.other else graph
        table = _describe(graph, other, run, guesses.of_run(graph, run))
        table = table.sort_values(["confidence", "key"], ascending=False, ignore_index=True)
        if out:
            verdicts.write(table[table["status"] == "predicted"].drop(columns="status"), Path(out))
        return table

    def accept(
        self,
        run: str,
        *,
        relations: str | Sequence[str] = (),
        min_confidence: float = 0.0,
        kept: str | Path | pd.DataFrame | None = None,
    ) -> Accepted:
        """Make a run's guesses facts: all, or those of some relations or of some confidence.

        `kept` is the table from `predictions` after review. Among the guesses chosen as above,
        those that it keeps are accepted, and the others are rejected and never proposed again.
        """
        if not 0 <= min_confidence <= 1:
            raise KGPlatformError("A confidence is between 0 and 1, such as 0.9.")
        entry = self._enrichment(run)
        with matches.editing(self._connection, entry.graph, entry.other) as (graph, other):
            found = guesses.of_run(graph, run)
            table = _describe(graph, other, run, found)
            chosen = (table["status"] == "predicted") & (table["confidence"] >= min_confidence)
            if relations:
                known = graph.vocabulary([*graph.recorded, *table["relation"]])
                ids = [known.ids[resolve_relation(known, text)] for text in listed(relations)]
                chosen &= table["relation"].isin(ids)
            good = chosen
            if kept is not None:
                good = chosen & table["key"].isin(verdicts.read(kept, _key_prefix(run)))
            guesses.settle(graph, found.filter(good.to_numpy(bool)), "fact")
            guesses.settle(graph, found.filter((chosen & ~good).to_numpy(bool)), "rejected")
        return Accepted(run=run, accepted=int(good.sum()), rejected=int((chosen & ~good).sum()))

    def undo(self, run: str, *, rejections: bool = False) -> Undone:
        """Remove what a run wrote: its guesses, accepted or not, or its model.

        A fact that has since been ingested stays. So do a person's `rejections`, unless asked.
        """
        entry = runs.get(self._connection, run)
        removed = 0
        with matches.editing(self._connection, entry.graph, entry.other) as (graph, _):
            if entry.kind == "train":
                shutil.rmtree(run_folder(self._home, run), ignore_errors=True)
            else:
                statuses = ["predicted", "fact", *(["rejected"] if rejections else [])]
                removed = guesses.remove(graph, run, statuses)
            runs.update(self._connection, entry, state="undone")
        return Undone(run=run, removed=removed)

    def report(self, run: str, out: str | Path | None = None) -> Path:
        """Write one self-contained HTML page on a run's model and its guesses."""
        from kgplatform.reports import run_page

        entry, path = runs.get(self._connection, run), Path(out or f"{run}.html")
        graph = catalogue.open_graph(self._connection, entry.graph)
        table = None if entry.kind == "train" else self.predictions(run)
        model = None
        if entry.kind == "train" or entry.trained_in:
            trained = models.named(self._home, self._connection, run)
            if task_of(trained.model) == "alignment":
                aligner = run_page.Aligner(trained, aligners.load(trained).doubts())
                return run_page.write_alignment(path, entry, aligner, table)
            if (task := task_of(trained.model)) != "links":
                raise KGPlatformError(
                    f"A model of {task} has no report. `kgplatform evaluate {entry.graph} "
                    f"--run {run} --examples FILE` scores it."
                )
            from kgplatform import links

            predictor = links.load(trained.folder, reader.snapshot(graph))
            calibration = predictor.calibration(entry.missing or 0.1)
            model = run_page.Model(trained, predictor.evaluate(), calibration)
        return run_page.write(path, entry, model, table)

    def _enrichment(self, run: str) -> RunEntry:
        entry = runs.get(self._connection, run)
        if entry.kind == "train":
            command = (
                f"align {entry.graph} {entry.other}" if entry.other else f"enrich {entry.graph}"
            )
            raise KGPlatformError(
                f"{run} trained a model and wrote no guesses. `kgplatform {command}` makes a run "
                "that does."
            )
        return entry


def _describe(graph: StoredGraph, other: StoredGraph, run: str, found: pa.Table) -> pd.DataFrame:
    """A row for each of a run's edges, in their order. They lead from `graph` to `other`."""
    heads, tails = found["head"].to_pylist(), found["tail"].to_pylist()
    near, far = entities.describe(graph, list({*heads})), entities.describe(other, list({*tails}))
    types = found["relation"].to_pylist()
    relations = graph.vocabulary(set(types))
    numbers = [relations.numbers[type] for type in types]
    table = named_triples(
        Vocabulary(near.ids + far.ids, near.names + far.names),
        relations,
        near.positions(heads),
        numbers,
        far.positions(tails) + len(near.ids),
    )
    identities = zip(
        table["head"],
        types,
        table["tail"],
        found["start"].to_pylist(),
        found["end"].to_pylist(),
        strict=True,
    )
    table.insert(0, "key", [_key_prefix(run) + _digest(identity, 12) for identity in identities])
    is_dated = found["start"].null_count + found["end"].null_count < 2 * len(found)
    details = found.select([*guesses.DETAILS[0 if is_dated else 2 :], "status"]).to_pandas(
        types_mapper={pa.int64(): pd.Int64Dtype()}.get
    )
    return table.join(details).replace({"status": {"fact": "accepted"}})


def _key_prefix(run: str) -> str:
    """A key begins with a letter, so that no spreadsheet takes it for a number."""
    return f"g{_digest(run, 4)}-"


def _digest(value: object, length: int) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:length]
