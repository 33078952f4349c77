"""Shortest paths between entities."""

from typing import TypedDict

import numpy as np
import pandas as pd

from kgplatform.retrieval import wording
from kgplatform.retrieval.pool import Pool
from kgplatform.retrieval.view import View
from kgplatform.store import edges
from kgplatform.store.graph import StoredGraph

COLUMNS = ["source", "target", "length", "text", "entities", "facts"]


class Paths(TypedDict):
    paths: pd.DataFrame
    truncated: bool
    """Whether some pair has more shortest paths than were asked for."""


def shortest(graph: StoredGraph, ends: list[tuple[int, int]], view: View, limit: int) -> Paths:
    """Up to `limit` shortest paths for each pair of different nodes, all in one round trip."""
    [row] = graph.read("retrieval/paths", pairs=ends, limit=limit, **view.parameters(graph))
    steps, _ = edges.decode_groups(row)
    numbers = steps["edge"].to_numpy()
    nodes = np.array(list(set().union(*row["nodes"])), np.int64)
    pool = Pool.fetch(graph, nodes, steps, numbers)
    facts = iter(wording.records(pool.frame(pool.rows(numbers))))
    found = []
    for path in row["nodes"]:
        places = pool.entities.positions(path)
        ids, names = (
            [pool.entities.ids[p] for p in places],
            [pool.entities.names[p] for p in places],
        )
        along = [next(facts) for _ in ids[1:]]
        text = names[0]
        for fact, here, there in zip(along, ids, names[1:], strict=False):
            arrow = " -{}-> " if fact["head"] == here else " <-{}- "
            text += arrow.format(wording.relation(fact)) + there
        found.append((ids[0], ids[-1], len(along), text, ids, along))
    table = pd.DataFrame(sorted(found, key=lambda row: row[:5]), columns=COLUMNS)
    return Paths(paths=table, truncated=row["cut"])
