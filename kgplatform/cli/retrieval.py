"""Parts of a graph."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kgplatform.cli import common
from kgplatform.cli.common import command, wants_json
from kgplatform.cli.output import say, show

if TYPE_CHECKING:
    from kgplatform.api.database import Database

commands = click.Group()

timeout = click.option("--timeout", default=60.0, show_default=True, help="Seconds for a query.")


def view(function: Callable[..., None]) -> Callable[..., None]:
    for option in [
        timeout,
        click.option("--held-out", is_flag=True, help="Follow held-out facts too."),
        click.option("--predicted", is_flag=True, help="Follow predicted edges too."),
        click.option("--at", metavar="DATE", help="Only what holds in this year, month or day."),
        click.option("--relation", "relations", multiple=True, help="Only this one; repeatable."),
    ]:
        function = option(function)
    return function


@command(commands)
@common.graph
@click.argument("entities", nargs=-1, required=True)
@click.option("--hops", default=2, show_default=True)
@click.option("--direction", type=click.Choice(["both", "out", "in"]), help="[default: both]")
@click.option("--per-node", type=int, help="The most facts at an entity; 0 is all. [default: 1000]")
@click.option("--limit", type=int, help="The most facts in all; 0 is all. [default: 10000]")
@click.option("--seed", type=int, help="Decides which facts the limits keep.")
@click.option("--question", help="Keep the 100 facts, and the sentences, that best match this.")
@click.option("--encoder", help="The sentence model for --question: a name or a folder.")
@click.option("--top", type=int, help="Prune to so many entities, by PageRank.")
@click.option("--enclosing", is_flag=True, help="Only what is near both of two entities.")
@click.option("--out", metavar="FILE", help="Write .html to look at, .csv, or .txt for a prompt.")
@view
def subgraph(database: "Database", graph: str, entities: tuple[str, ...], **options: Any) -> None:
    """Show the facts around ENTITIES.

    Example: kgplatform subgraph films Alien --hops 2 --top 50 --out alien.html
    """
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: None for name in ("per_node", "limit") if options[name] == 0}
    found = database.graph(graph).subgraph(*entities, **given)
    if wants_json():
        parts = ("entities", "names", "facts", "documents", "truncated")
        show({name: getattr(found, name) for name in parts})
    elif options["out"]:
        sizes = {"entities": len(found.entities), "facts": len(found.facts)}
        show({"path": options["out"], **sizes, "truncated": found.truncated})
    else:
        say(found.to_text())
        if found.truncated:
            click.echo("Some facts were left out: see --limit, --per-node and --top.", err=True)


@command(commands)
@common.graph
@click.argument("entities", nargs=-1)
@click.option("--question", help="Find commonsense paths from this question through --context.")
@click.option("--context", callback=common.text_or_file, help="A passage: its text, or a file.")
@click.option("--limit", type=int, help="The most paths. [default: 10 a pair, all for a question]")
@view
def paths(database: "Database", graph: str, entities: tuple[str, ...], **options: Any) -> None:
    """Show the shortest paths between ENTITIES, or commonsense paths for a question."""
    found = database.graph(graph).paths(*entities, **options)
    if wants_json():
        show(found)
    else:
        say("\n".join(found["paths"]["text"]) or "No path joins them.")
        if found["truncated"]:
            click.echo("There are more: see --limit.", err=True)


@command(commands)
@common.graph
@click.argument("text")
@click.option("--entity", "entities", multiple=True, help="Only sentences that mention it.")
@click.option("--top", default=10, show_default=True)
@timeout
def search(database: "Database", graph: str, text: str, **options: Any) -> None:
    """Find the sentences of GRAPH's documents that best match TEXT."""
    found = database.graph(graph).search(text, **options)
    show(found if wants_json() else found[["score", "title", "text"]])
