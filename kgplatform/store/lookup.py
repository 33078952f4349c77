"""Entities by the words of their names, through full-text indexes that are made on first use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kgplatform import cypher
from kgplatform.progress import log
from kgplatform.store import catalogue
from kgplatform.store.graph import Kind, StoredGraph

UNINDEXED = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be but by for if in into is it no not of on or such that the their "
        "then there these they this to was will with",
    )
)
"""Lucene's stop words. Neo4j's only analyser that folds accents drops them."""


class Search(NamedTuple):
    """Words as the user typed them, none of which is ever read as Lucene's syntax."""

    words: Sequence[str]
    minor: Sequence[str] = ()
    """Words that count for little."""
    misspelt: Sequence[str] = ()
    """Words that may be an edit or two away."""
    openings: Sequence[str] = ()
    """Beginnings of words."""

    @property
    def query(self) -> str:
        clauses = [
            *map(_phrase, self.words),
            *(f"{_phrase(word)}^0.3" for word in self.minor),
            *(f"{_term(word)}~{1 + (len(word) > 7)}^3" for word in self.misspelt),
            *(f"{_term(word)}*^5" for word in self.openings),
        ]
        return " ".join(dict.fromkeys(clauses)) or '""'


Hits = dict[int, list[str]]
"""Nodes, each with its name and aliases."""


class NameIndex:
    def __init__(self, graph: StoredGraph) -> None:
        self._graph = graph
        if len(found := self._online()) < len(_searched(graph)):
            log.info("Indexing the names of %s, which is done once.", graph.name)
            for kind in _searched(graph):
                name = catalogue.index_name("names", kind)
                graph.connection.ensure(cypher.load("names/index", [kind.label], kind.key, name))
            graph.connection.read(cypher.load("catalogue/await_indexes"))
            found = self._online()
        self._indexes = found

    def search(self, searches: Sequence[Search], top: int) -> list[Hits]:
        if not searches:
            return []
        rows = self._graph.read(
            "names/search",
            indexes=list(self._indexes),
            keys=list(self._indexes.values()),
            queries=[search.query for search in searches],
            top=top,
        )
        return [_merged(row["hits"]) for row in rows]

    def _online(self) -> dict[str, str]:
        """The name and key of each index that serves. One that the user made will do."""
        wanted = {((kind.label,), (kind.key, "aliases")) for kind in _searched(self._graph)}
        return {
            name: keys[0]
            for name, labels, keys, online in self._graph.read("names/indexes")
            if online and (tuple(labels), tuple(keys)) in wanted
        }


def drop_indexes(graph: StoredGraph) -> None:
    """Drop those that no other graph needs."""
    others = (other for other in catalogue.graphs(graph.connection) if other.name != graph.name)
    for kind in _searched(graph).difference(*map(_searched, others)):
        graph.connection.ensure(catalogue.schema_command("drop_index", "names", kind))


def _searched(graph: StoredGraph) -> set[Kind]:
    """An attached node may have no `name`, and then goes by its key."""
    keyed = [kind for kind in graph.kinds if graph.attached and kind.key != "aliases"]
    return {
        *(Kind(kind.label, "name") for kind in graph.kinds),
        *(Kind(kind.label, kind.key) for kind in keyed if not kind.integer),
    }


def _merged(hits: Iterable[list[Any]]) -> Hits:
    merged: Hits = defaultdict(list)
    for node, *names in hits:
        merged[node] += names
    return merged


def _phrase(word: str) -> str:
    return '"{}"'.format(re.sub(r'["\\]', " ", word))


def _term(word: str) -> str:
    """In lower case, it cannot be AND, OR or NOT."""
    return re.sub(r"\W", r"\\\g<0>", word.lower())
