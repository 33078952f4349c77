"""The report's plots, as inline SVG."""

import io
from collections.abc import Sequence

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kgplatform.learning.runs import Point

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#9aa3ad"


def learning_curve(curve: Sequence[Point], measure: str = "The embedding's validation MRR") -> str:
    axes = _axes("Seconds", measure)
    points = pd.DataFrame(curve).dropna()
    axes.plot(points["seconds"], points["mrr"], "o-", color=BLUE)
    axes.set(xlim=(0, None), ylim=(0, None))
    return _svg(axes)


def calibration(bins: pd.DataFrame) -> str:
    axes = _axes("Confidence", "Share that is true")
    axes.plot([0, 1], [0, 1], "--", color=GREY)
    axes.plot(bins["confidence"], bins["observed"], "o", color=BLUE, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return _svg(axes)


def precision(bins: pd.DataFrame) -> str:
    """`bins` are in rising order of confidence."""
    axes = _axes("Minimum confidence", "Expected precision")
    above = bins[::-1]
    remaining = above["candidates"] - above["hits"]  # the hits were hidden, so are not proposed
    share = (above["confidence"] * remaining).cumsum() / remaining.cumsum()
    by_threshold = share.groupby(above["confidence"]).last().fillna(1.0)
    axes.plot(by_threshold.index, by_threshold, "o-", color=ORANGE, markersize=3, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return _svg(axes)


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(3.8, 2.9), layout="constrained").add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8ebef")
    return axes


def _svg(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return "<svg" + text.getvalue().partition("<svg")[2]
