"""The formats that can be read. To add one, write its file and list it here."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from kgplatform.loaders.formats import delimited
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import Spool


class Format(NamedTuple):
    read: Callable[[Source, Spool], None]
    recognise: Callable[[Source], bool] = lambda _: False


FORMATS = {
    "table": Format(delimited.read, delimited.recognise),
    "tsv": Format(partial(delimited.read, separators="\t")),
    "csv": Format(partial(delimited.read, separators=",;")),
}
"""A file has the first format that recognises it."""
