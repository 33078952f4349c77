"""A graph as the catalogue describes it, and the means to run queries on it."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from kgplatform import cypher
from kgplatform.errors import KGPlatformError
from kgplatform.loaders.contents import Relation
from kgplatform.progress import log
from kgplatform.store.connection import Connection, Row, Transaction
from kgplatform.store.snapshot import Vocabulary

FORMAT = 1


class Kind(NamedTuple):
    """The nodes of one label, and the property that identifies them.

    A graph that we loaded has one kind: its own name, keyed by `id`. An attached graph has the
    user's, and its ids begin with the label.
    """

    label: str
    key: str = "id"
    prefix: str = ""
    integer: bool = False

    def query(self, name: str) -> str:
        return cypher.load(name, [self.label], self.key)

    def key_of(self, id: str) -> str | int | None:
        """The value of the key that `id` spells, if it is an id of this kind."""
        if not id.startswith(self.prefix):
            return None
        text = id.removeprefix(self.prefix)
        if not self.integer:
            return text
        is_number = text.removeprefix("-").isdecimal() and len(text) <= 20
        return (
            int(text) if is_number and str(int(text)) == text and abs(int(text)) < 2**63 else None
        )


@dataclass(frozen=True)
class StoredGraph:
    connection: Connection
    name: str
    kinds: tuple[Kind, ...]
    attached: bool = False
    has_text: bool = False
    recorded: Mapping[str, Relation] = field(default_factory=dict)
    """Its relations, but for any that were added with Cypher."""
    timeout: float | None = None
    """The seconds that each `read` may take."""

    @classmethod
    def from_entry(
        cls, connection: Connection, entry: Mapping[str, Any], recorded: Mapping[str, Relation]
    ) -> Self:
        if entry["format"] != FORMAT:
            raise KGPlatformError(
                f"The graph {entry['name']} is stored in format {entry['format']}, and this "
                f"release reads format {FORMAT}. Upgrade kgplatform."
            )
        columns = zip(entry["labels"], entry["keys"], entry["integer_keys"], strict=True)
        kinds = tuple(
            Kind(label, key, f"{label}:" if entry["attached"] else "", integer)
            for label, key, integer in columns
        )
        return cls(connection, entry["name"], kinds, entry["attached"], entry["has_text"], recorded)

    def to_entry(self) -> dict[str, object]:
        return {
            "name": self.name,
            "format": FORMAT,
            "attached": self.attached,
            "has_text": self.has_text,
            "labels": [kind.label for kind in self.kinds],
            "keys": [kind.key for kind in self.kinds],
            "integer_keys": [kind.integer for kind in self.kinds],
        }

    @property
    def text(self) -> Self:
        """The sentences of its documents, as a graph under the same lock."""
        return replace(self, kinds=(Kind(f"{self.name}_text"),), attached=False)

    def relation(self, id: str) -> Relation:
        return self.recorded.get(id) or Relation(id, id)

    def vocabulary(self, relations: Iterable[str]) -> Vocabulary:
        ids = sorted(set(relations))
        return Vocabulary(ids, [self.relation(id).name or id for id in ids])

    def query(self, name: str) -> str:
        return cypher.load(name, [kind.label for kind in self.kinds])

    def read(self, name: str, /, **parameters: object) -> list[Row]:
        with self.connection.stream(self.query(name), parameters, timeout=self.timeout) as result:
            return list(result)

    def size(self) -> tuple[int, int]:
        """Its nodes and the edges that leave them. A node of two kinds counts twice."""
        rows = [self.connection.read(kind.query("catalogue/size"))[0] for kind in self.kinds]
        return sum(row["nodes"] for row in rows), sum(row["edges"] for row in rows)

    @contextmanager
    def change(self) -> Iterator[Transaction]:
        """One all-or-nothing step, for the holder of the graph's `lock`."""
        with self.connection.transaction() as tx:
            tx.run(cypher.load("catalogue/touch"), graph=self.name)
            yield tx


@contextmanager
def lock(connection: Connection, name: str) -> Iterator[None]:
    """Be the only writer to the graph `name`, among all processes on all machines."""
    notice = threading.Timer(2, log.info, ["Waiting for another command that changes %s.", name])
    with connection.transaction(timeout=0) as tx:  # 0 overrules a server's time limit
        notice.start()
        try:
            tx.run(cypher.load("catalogue/lock"), graph=name).consume()
        finally:
            notice.cancel()
        connection.write(cypher.load("catalogue/touch"), graph=name)
        yield
        tx.rollback()
