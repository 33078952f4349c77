"""SAME_AS edges, which join two graphs and are a fact of neither."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pandas as pd

from kgplatform.progress import log
from kgplatform.store import catalogue, edges, entities, runs
from kgplatform.store.connection import Connection
from kgplatform.store.graph import StoredGraph, lock
from kgplatform.store.pairs import ENDS

SAME_AS = "SAME_AS"
STATUSES = {"predicted": "predicted", "fact": "accepted", "rejected": "rejected"}


@contextmanager
def editing(
    connection: Connection, name: str, other: str | None
) -> Iterator[tuple[StoredGraph, StoredGraph]]:
    """The graphs of a run's heads and of its tails, both locked. With no `other`, they are one."""
    names = name, other or name
    with ExitStack() as locks:
        for locked in sorted(set(names)):  # in one order, or two writers could wait on each other
            locks.enter_context(lock(connection, locked))
        yield catalogue.open_graph(connection, names[0]), catalogue.open_graph(connection, names[1])


def between(graph: StoredGraph, other: StoredGraph) -> pd.DataFrame:
    """A row an edge, whichever way it points: `entity` of `graph`, `match`, `status` and `edge`."""
    entering = _leading(other, graph).rename(columns={"entity": "match", "match": "entity"})
    return pd.concat([_leading(graph, other), entering], ignore_index=True)


def undecided(
    graph: StoredGraph, other: StoredGraph, found: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of `found` that are open to a verdict, and those of them that have no edge yet.

    A match holds both ways, and an entity that has an accepted one needs no other.
    """
    stored = between(graph, other)
    accepted = stored[stored["status"] == "fact"]
    for end, owner in (("entity", graph), ("match", other)):
        exists = entities.find(owner, found[end].tolist()) != entities.ABSENT
        found = found[exists & ~found[end].isin(accepted[end])]
    found = _without(found, stored[stored["status"] == "rejected"])
    return found, _without(found, stored)


def count(graph: StoredGraph) -> pd.DataFrame:
    """A row for each graph that this one was aligned with, and a column a status."""
    rows = []
    for other in _partners(graph):
        found = between(graph, other)["status"].tolist()
        rows.append((other.name, *map(found.count, STATUSES)))
    return pd.DataFrame(rows, columns=["other", *STATUSES.values()])


def release(graph: StoredGraph) -> None:
    """Before a locked graph is dropped, remove the guesses and runs that tie others to it."""
    for other in _partners(graph):
        found = between(graph, other)
        is_guess = found["status"].isin(edges.GUESSES)
        edges.delete(graph, found["edge"][is_guess].tolist())
        if (accepted := int((~is_guess).sum())) and not graph.attached:
            log.warning("Its %d accepted matches with %s go too.", accepted, other.name)
    for run in runs.search(graph.connection):
        if run.other == graph.name:
            runs.discard(graph.connection, run)


def _partners(graph: StoredGraph) -> list[StoredGraph]:
    pairs = [{run.graph, run.other} for run in runs.search(graph.connection) if run.other]
    names = {name for pair in pairs if graph.name in pair for name in pair} - {graph.name}
    return [other for other in catalogue.graphs(graph.connection) if other.name in names]


def _without(table: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    pairs, unwanted = (pd.MultiIndex.from_frame(part[ENDS]) for part in (table, others))
    return table[~pairs.isin(unwanted)]


def _leading(source: StoredGraph, target: StoredGraph) -> pd.DataFrame:
    found = edges.decode(*source.read("matches/leaving")[0])
    table: pd.DataFrame = found.select(["status", "edge"]).to_pandas()
    for column, end, graph in (("entity", "head", source), ("match", "tail", target)):
        known = entities.identify(graph, found[end].unique().to_pylist())
        ids = dict(zip(known.nodes, known.ids, strict=True))
        table[column] = pd.Series(map(ids.get, found[end].to_pylist()), dtype=object)
    return table.dropna()
