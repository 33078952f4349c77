"""Text from the graph."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from kgplatform.cli import common
from kgplatform.cli.common import command, wants_json
from kgplatform.cli.output import say, show

if TYPE_CHECKING:
    from kgplatform.api.database import Database

commands = click.Group()


@command(commands)
@common.graph
@click.argument("entity")
@click.option("--limit", default=12, show_default=True, help="The most facts to describe.")
@click.option("--plain", is_flag=True, help="Build sentences from relation names, with no model.")
@common.chosen_run
@common.device
def describe(database: "Database", graph: str, entity: str, **options: Any) -> None:
    """Put the facts about ENTITY into words. It needs no training.

    Example: kgplatform describe demo_countries Chad
    """
    written = database.graph(graph).describe(entity, **options)
    _print(written, _lines(written["facts"]))
    if written["truncated"] and not wants_json():
        click.echo("Some facts were left out: see --limit.", err=True)


@command(commands)
@common.graph
@click.argument("text")
@common.chosen_run
@common.device
def reply(database: "Database", graph: str, text: str, **options: Any) -> None:
    """Reply to TEXT with the common sense in GRAPH, by a trained ccm."""
    written = database.graph(graph).reply(text, **options)
    _print(written, _lines(written["facts"][written["facts"]["used"]]))


@command(commands)
@common.graph
@click.argument("passage", callback=common.text_or_file)
@click.argument("question")
@common.chosen_run
@common.device
def read(database: "Database", graph: str, passage: str, question: str, **options: Any) -> None:
    """Answer QUESTION about PASSAGE, which is text or a file, by a trained mhpgm."""
    written = database.graph(graph).read(passage, question, **options)
    _print(written, written["paths"])


def _lines(facts: Any) -> list[str]:
    names = facts[["head_name", "relation_name", "tail_name"]].itertuples(index=False)
    return [" | ".join(fact) for fact in names]


def _print(written: Mapping[str, Any], evidence: list[str]) -> None:
    if wants_json():
        show(written)
    else:
        say("\n".join([written["text"], *(f"  {line}" for line in evidence)]))
