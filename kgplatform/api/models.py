"""Which trained model a command means, and training a new one."""

import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from kgplatform.api.handle import run_folder
from kgplatform.errors import KGPlatformError
from kgplatform.learning.runs import Run
from kgplatform.progress import log
from kgplatform.store import runs
from kgplatform.store.connection import Connection
from kgplatform.store.graph import StoredGraph
from kgplatform.store.snapshot import Snapshot

UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


class Request(NamedTuple):
    model: str
    budget: float | None = None
    seed: int = 0
    device: str | None = None


class Trained(TypedDict):
    run: str
    model: str
    seconds: float
    folder: Path
    validation: dict[str, Any]


def seconds(budget: float | str | None) -> float | None:
    if budget is None:
        return None
    match = re.fullmatch(r"(\d*\.?\d+) *(s|m|min|h|)", str(budget).strip().lower())
    if not match or not float(match[1]):
        raise KGPlatformError(f"{budget!r} is not a budget. Write a time such as 90s, 10m or 2h.")
    return float(match[1]) * UNITS[match[2]]


def newest(home: Path, graph: StoredGraph, model: str | None) -> Run | None:
    """The graph's last finished model that is in this home."""
    for entry in reversed(runs.search(graph.connection, graph.name)):
        is_suitable = (entry.kind, entry.state) == ("train", "finished") and model in (
            None,
            entry.model,
        )
        if is_suitable and run_folder(home, entry.id).exists():
            return Run.open(run_folder(home, entry.id))
    return None


def named(home: Path, connection: Connection, run: str | Path, model: str | None = None) -> Run:
    """The model in a folder, or the one that a run trained or enriched with."""
    folder = next((path for path in (run_folder(home, str(run)), Path(run)) if path.is_dir()), None)
    if folder is None:
        folder = run_folder(home, runs.get(connection, str(run)).trained_in or str(run))
        if not folder.is_dir():
            raise KGPlatformError(f"The model of {run} is not in {folder.parent}. Train again.")
    found = Run.open(folder)
    if model not in (None, found.model):
        raise KGPlatformError(f"{run} is a run of {found.model}, not of {model}. Drop --model.")
    return found


def current(
    home: Path, graph: StoredGraph, snapshot: Snapshot, model: str | None, device: str | None
) -> Run:
    """A model of the graph as it is now, trained if there is none."""
    last = newest(home, graph, model)
    if last and last.fingerprint == snapshot.fingerprint:
        return last
    if last:
        log.info(
            "%s has changed since %s, so the model is trained again.", graph.name, last.folder.name
        )
    request = Request(last.model if last else model or "links", device=device)
    trained = Run.open(train(home, graph, snapshot, request, warm=True)["folder"])
    if trained.settings.get("interrupted"):
        raise KeyboardInterrupt  # the model is kept, but whoever pressed Ctrl-C wants no more
    return trained


def train(
    home: Path, graph: StoredGraph, snapshot: Snapshot, request: Request, warm: bool
) -> Trained:
    previous = _starting_point(home, graph, snapshot, request.model) if warm else None
    entry = runs.begin(graph, "train", model=request.model)
    try:
        trained = _fit(run_folder(home, entry.id), snapshot, request, previous)
    except KGPlatformError:
        runs.discard(graph.connection, entry)
        shutil.rmtree(run_folder(home, entry.id), ignore_errors=True)
        raise
    runs.update(graph.connection, entry, state="finished", seconds=trained["seconds"])
    return trained


def train_apart(home: Path, snapshot: Snapshot, request: Request) -> Trained:
    """Train without Neo4j, and so without an entry in its catalogue."""
    return _fit(run_folder(home, runs.new_id("train")), snapshot, request)


def _starting_point(home: Path, graph: StoredGraph, snapshot: Snapshot, model: str) -> Path | None:
    """On a graph that has not changed, training starts cold, so that a seed repeats."""
    try:
        last = newest(home, graph, model)
    except KGPlatformError:  # training again is the mend for a damaged run
        return None
    return last.folder if last and last.fingerprint != snapshot.fingerprint else None


def _fit(
    folder: Path, snapshot: Snapshot, request: Request, previous: Path | None = None
) -> Trained:
    from kgplatform import links

    run = links.train(snapshot, folder, previous=previous, **request._asdict())
    return Trained(
        run=folder.name, model=run.model, seconds=run.seconds, folder=folder, validation=run.metrics
    )
