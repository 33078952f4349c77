"""A Neo4j database, its graphs and its runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from kgplatform import settings
from kgplatform.api.graph import Graph
from kgplatform.api.review import ReviewMethods
from kgplatform.api.server import Server
from kgplatform.store import catalogue, values
from kgplatform.store.connection import Address, Connection
from kgplatform.store.server import LocalServer

if TYPE_CHECKING:
    from kgplatform.api.demo import Demo


class Database(ReviewMethods):
    """What `kgplatform.connect` gives. Close it, or use it in a `with` block."""

    def __init__(self, address: Address) -> None:
        home = settings.home()
        local = LocalServer(home)
        super().__init__(Connection(address, local), home)
        self.server = Server(self._connection, local)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. The server stays up."""
        self._connection.close()

    def graph(self, name: str) -> Graph:
        """The graph of this name, which `ingest` or `attach` makes if it is new."""
        return Graph(self._connection, self._home, name)

    def graphs(self) -> pd.DataFrame:
        """Every graph, with its nodes and all the edges that leave them."""
        rows = [
            (graph.name, *graph.size(), graph.attached)
            for graph in catalogue.graphs(self._connection)
        ]
        return pd.DataFrame(rows, columns=["name", "entities", "edges", "attached"])

    def query(
        self, cypher: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False
    ) -> pd.DataFrame:
        """Run Cypher. Neo4j refuses a query that would change anything, unless `write` is true."""
        with self.stream(cypher, parameters, write=write) as (columns, rows):
            cells = list(zip(*rows, strict=True)) or [()] * len(columns)
        return pd.DataFrame(dict(zip(columns, map(_column, cells), strict=True)))

    @contextmanager
    def stream(
        self, cypher: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False
    ) -> Iterator[tuple[list[str], Iterator[list[Any]]]]:
        """As `query`, for a result too large to hold: its columns, and its rows as they arrive."""
        with self._connection.stream(cypher, parameters or {}, write=write) as result:
            yield list(result.keys()), ([values.plain(value) for value in row] for row in result)

    def demo(self) -> "Demo":
        """Load the world's countries with some facts hidden, and see which `enrich` brings back."""
        from kgplatform.api import demo

        return demo.run(self)


def _column(cells: tuple[Any, ...]) -> "pd.Series[Any]":
    """Left to itself, pandas would round integers to floats beside a null."""
    has_gaps = set(map(type, cells)) == {int, type(None)}
    return pd.Series(cells, dtype="Int64" if has_gaps else None)
