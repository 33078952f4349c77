"""Matching two graphs' entities."""

from typing import TYPE_CHECKING, Any

import click

from kgplatform.cli import common
from kgplatform.cli.common import command
from kgplatform.cli.output import say, show

if TYPE_CHECKING:
    from kgplatform.api.database import Database

commands = click.Group()

other = click.argument("other")


@command(commands)
@common.graph
@other
@click.option("--seeds", metavar="FILE", help="Known matches: two ids a line, with a tab between.")
@click.option("--model", help="alignment, kdcoe or rea. [default: alignment]")
@click.option("--min-confidence", default=0.8, show_default=True)
@click.option("--names/--no-names", default=True, help="Whether to read names and descriptions.")
@click.option("--encoder", metavar="MODEL", help="A multilingual sentence model's name or folder.")
@click.option("--dry-run", is_flag=True, help="Print the matches instead of writing them.")
@common.chosen_run
@common.device
def align(database: "Database", graph: str, other: str, **options: Any) -> None:
    """Write likely matches from GRAPH to OTHER as PREDICTED SAME_AS edges, training if needed.

    Example: kgplatform align zh en --seeds pairs.tsv
    """
    result = database.graph(graph).align(other, **options)
    summary = {
        "run": result["run"],
        "written": result["written"],
        "proposed": len(result["predictions"]),
        "wrong_seeds": len(result["wrong_seeds"]),
    }
    show(summary | ({"predictions": result["predictions"]} if options["dry_run"] else {}))
    if summary["wrong_seeds"]:
        say(f"`kgplatform doubts {graph} {other}` lists the seeds that are believed wrong.")


@command(commands)
@common.graph
@other
@common.model
@common.chosen_run
def doubts(database: "Database", graph: str, other: str, **options: Any) -> None:
    """List the seeds between GRAPH and OTHER that are believed wrong, worst first."""
    show(database.graph(graph).doubts(other, **options))
