"""The command line: each command parses, calls the method of the same name, and prints."""

import gc
import logging
import os
import sys

import click

from kgplatform.cli import (
    alignment,
    contents,
    generation,
    links,
    models,
    query,
    questions,
    retrieval,
    review,
    server,
)
from kgplatform.errors import KGPlatformError


class Commands(click.Group):
    """Turns what a user can mend into a line or two, never a traceback."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KGPlatformError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:  # as when the output goes to `head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            raise click.ClickException(f"{error.strerror or error}{place}") from error


class StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kgplatform")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def main(as_json: bool) -> None:
    """Load knowledge graphs into Neo4j, and predict the facts that they lack.

    With no settings, a local Neo4j starts when it is first needed. Set NEO4J_URI, NEO4J_USERNAME
    and NEO4J_PASSWORD to use another. Begin with: kgplatform demo
    """
    gc.set_threshold(50_000)  # by default, collections slow the imports that come next
    log = logging.getLogger("kgplatform")
    log.setLevel(logging.INFO)
    log.handlers = [StandardError()]
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # it logs the errors that it raises


MODULES = (
    alignment,
    contents,
    generation,
    links,
    models,
    query,
    questions,
    retrieval,
    review,
    server,
)
for module in MODULES:
    for command in module.commands.commands.values():
        main.add_command(command)
