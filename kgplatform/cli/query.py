"""Cypher from the command line."""

import json
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from kgplatform.cli import output
from kgplatform.cli.common import command, wants_json

if TYPE_CHECKING:
    from kgplatform.api.database import Database

commands = click.Group()

WRITERS = {"table": output.write_table, "csv": output.write_csv, "json": output.write_json}


@command(commands)
@click.argument("cypher")
@click.option("--param", "-p", multiple=True, metavar="NAME=VALUE", help="A value for $NAME.")
@click.option("--write", is_flag=True, help="Allow the query to change the database.")
@click.option("--format", type=click.Choice(list(WRITERS)), default="table", show_default=True)
@click.option("--csv", is_flag=True, help="Short for --format csv.")
def query(
    database: "Database", cypher: str, param: tuple[str, ...], write: bool, format: str, csv: bool
) -> None:
    """Run CYPHER, or with `-` the query on standard input.

    A parameter's value is JSON if it reads as such, and otherwise text: 5 is a number, and '"5"',
    007 and 1e5 are text.

    Example: kgplatform query 'MATCH (n:films {name: $n})--(m) RETURN m.name' --param n=Alien
    """
    writer = WRITERS["json" if wants_json() else "csv" if csv else format]
    text = sys.stdin.read() if cypher == "-" else cypher
    with database.stream(text, dict(map(_parameter, param)), write=write) as (columns, rows):
        if columns or writer is output.write_json:
            writer(columns, rows)


def _parameter(pair: str) -> tuple[str, object]:
    name, equals, text = pair.partition("=")
    if not equals:
        raise click.BadParameter(f"write {pair!r} as NAME=VALUE.", param_hint="--param")
    with suppress(ValueError):
        value = json.loads(text)
        is_id = isinstance(value, float) and "." not in text  # 1e5, NaN or Infinity
        if not is_id and not (isinstance(value, int) and abs(value) >= 2**63):
            return name, value
    return name, text
