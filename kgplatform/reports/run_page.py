"""The page on which a person judges a run."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from kgplatform.learning.runs import Run
from kgplatform.loaders.dates import spell_period
from kgplatform.reports import pages, plots
from kgplatform.store.runs import RunEntry

MOST_GUESSES = 50_000
MOST_DOUBTS = 2000
COLUMNS = ["head_name", "relation_name", "tail_name", "confidence", "status", "reason"]


class Model(NamedTuple):
    run: Run
    metrics: dict[str, Any]
    calibration: pd.DataFrame


class Aligner(NamedTuple):
    run: Run
    doubts: pd.DataFrame


def write(path: Path, entry: RunEntry, model: Model | None, guesses: pd.DataFrame | None) -> Path:
    """A training run has no `guesses`, and a run of somebody's own predictions has no `model`."""
    figures = {}
    if model and any(point["mrr"] is not None for point in model.run.curve):
        figures["Learning curve"] = plots.learning_curve(model.run.curve)
    if model and len(model.calibration):
        figures["Calibration"] = plots.calibration(model.calibration)
        figures["Precision against threshold"] = plots.precision(model.calibration)
    return _page(path, "run.html", guesses, run=entry, model=model, figures=figures)


def write_alignment(
    path: Path, entry: RunEntry, model: Aligner, guesses: pd.DataFrame | None
) -> Path:
    figures = {}
    if any(point["mrr"] is not None for point in model.run.curve):
        figures["Learning curve"] = plots.learning_curve(model.run.curve, "Held-out seeds' MRR")
    if bins := model.run.metrics["calibration"]:
        figures["Calibration"] = plots.calibration(pd.DataFrame(bins))
    doubts = model.doubts[:MOST_DOUBTS].to_dict("records")
    return _page(
        path, "alignment.html", guesses, run=entry, model=model, figures=figures, doubts=doubts
    )


def _page(path: Path, template: str, guesses: pd.DataFrame | None, **values: object) -> Path:
    if guesses is not None and "start" in guesses:
        guesses = guesses.assign(relation_name=list(map(_dated, guesses.to_dict("records"))))
    rows = (
        None if guesses is None else guesses[COLUMNS][:MOST_GUESSES].fillna("").to_numpy().tolist()
    )
    total = 0 if guesses is None else len(guesses)
    return pages.write(path, template, guesses=rows, total=total, **values)


def _dated(guess: dict[Hashable, Any]) -> str:
    name, start, end = guess["relation_name"], guess["start"], guess["end"]
    return str(name) if start is None and end is None else f"{name} ({spell_period(start, end)})"
