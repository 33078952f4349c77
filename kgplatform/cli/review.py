"""Runs, and what becomes of their guesses."""

from typing import TYPE_CHECKING, Any

import click

from kgplatform.cli import common
from kgplatform.cli.common import command
from kgplatform.cli.output import show

if TYPE_CHECKING:
    from kgplatform.api.database import Database

commands = click.Group()


@command(commands)
@click.argument("graph", required=False)
def runs(database: "Database", graph: str | None) -> None:
    """List the runs, of GRAPH or of all graphs, oldest first."""
    show(database.runs(graph))


@command(commands)
@common.run
@click.option("--out", metavar="FILE", help="Write the undecided ones to a CSV file for review.")
def predictions(database: "Database", run: str, out: str | None) -> None:
    """List RUN's guesses with their evidence."""
    table = database.predictions(run, out)
    show({"path": out, "rows": int((table["status"] == "predicted").sum())} if out else table)


@command(commands)
@common.run
@click.option("--relation", "relations", multiple=True, help="Only this relation; repeatable.")
@click.option("--min-confidence", default=0.0, help="Only guesses at least this confident.")
@click.option("--kept", metavar="FILE", help="A reviewed CSV file. The rest are rejected.")
def accept(database: "Database", run: str, **options: Any) -> None:
    """Turn RUN's guesses into facts, which keep their run and confidence."""
    show(database.accept(run, **options))


@command(commands)
@common.run
@click.option("--rejections", is_flag=True, help="Also forget which guesses were rejected.")
def undo(database: "Database", run: str, rejections: bool) -> None:
    """Remove what RUN wrote, accepted or not."""
    show(database.undo(run, rejections=rejections))


@command(commands)
@common.run
@click.option("--out", metavar="FILE", help="[default: RUN.html]")
def report(database: "Database", run: str, out: str | None) -> None:
    """Write an HTML page on RUN: its metrics, calibration and guesses."""
    show({"path": database.report(run, out)})
