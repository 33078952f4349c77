"""The page on which a person judges a run."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from kgplatform.learning.runs import Run
from kgplatform.reports import pages, plots
from kgplatform.store.runs import RunEntry

MOST_GUESSES = 50_000
COLUMNS = ["head_name", "relation_name", "tail_name", "confidence", "status", "reason"]


class Model(NamedTuple):
    run: Run
    metrics: dict[str, Any]
    calibration: pd.DataFrame


def write(path: Path, entry: RunEntry, model: Model | None, guesses: pd.DataFrame | None) -> Path:
    """A training run has no `guesses`, and a run of somebody's own predictions has no `model`."""
    figures = {}
    if model and any(point["mrr"] is not None for point in model.run.curve):
        figures["Learning curve"] = plots.learning_curve(model.run.curve)
    if model and len(model.calibration):
        figures["Calibration"] = plots.calibration(model.calibration)
        figures["Precision against threshold"] = plots.precision(model.calibration)
    rows = (
        None if guesses is None else guesses[COLUMNS][:MOST_GUESSES].fillna("").to_numpy().tolist()
    )
    return pages.write(
        path,
        "run.html",
        run=entry,
        model=model,
        figures=figures,
        guesses=rows,
        total=0 if guesses is None else len(guesses),
    )
