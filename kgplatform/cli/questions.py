"""Questions."""

import click

commands = click.Group()
