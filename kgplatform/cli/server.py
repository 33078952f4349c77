"""The local Neo4j."""

from typing import TYPE_CHECKING

import click

from kgplatform.cli.common import command, wants_json
from kgplatform.cli.output import show

if TYPE_CHECKING:
    from kgplatform.api.database import Database

commands = click.Group()


@commands.group()
def db() -> None:
    """Start, stop and find the local Neo4j."""


@command(db)
def start(database: "Database") -> None:
    """Start the local Neo4j, fetching it the first time."""
    show(database.server.start())


@command(db)
def stop(database: "Database") -> None:
    """Stop the local Neo4j. Its data stays."""
    show(database.server.stop())


@command(db)
def status(database: "Database") -> None:
    """Show whether Neo4j runs, and the address of its Browser."""
    show(database.server.status())


@command(db)
def password(database: "Database") -> None:
    """Print the local Neo4j's password, and nothing else."""
    if wants_json():
        show({"password": database.server.password()})
    else:
        click.echo(database.server.password())
