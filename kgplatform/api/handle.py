"""What every part of `Graph` builds on."""

from pathlib import Path

from kgplatform.store import catalogue
from kgplatform.store.connection import Connection
from kgplatform.store.graph import StoredGraph


class Handle:
    """A graph's name on a connection. The graph need not exist until it is used."""

    def __init__(self, connection: Connection, home: Path, name: str) -> None:
        catalogue.check_name(name)
        self.name = name
        self._connection = connection
        self._home = home

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _open(self) -> StoredGraph:
        return catalogue.open_graph(self._connection, self.name)


def run_folder(home: Path, run: str) -> Path:
    return home / "runs" / run
