"""Alignment."""

import click

commands = click.Group()
