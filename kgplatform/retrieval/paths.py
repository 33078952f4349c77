"""Shortest paths between entities."""

from itertools import groupby
from operator import itemgetter
from typing import TypedDict

import numpy as np
import pandas as pd

from kgplatform.retrieval import pairs, wording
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
    rows = graph.read("retrieval/paths", pairs=ends, limit=limit + 1, **view.parameters(graph))
    steps = [row for row in rows if row["path"] < limit]
    numbers = edges.numbers(steps, "edges")
    pool = Pool.fetch(
        graph, pairs.distinct(edges.numbers(steps, "nodes")), edges.decode(steps), numbers
    )
    facts = iter(wording.records(pool.frame(pool.rows(numbers))))
    found = []
    for _, (step, *_) in groupby(steps, itemgetter("pair", "path")):
        places = pool.entities.positions(np.array(step["nodes"]))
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
    return Paths(paths=table, truncated=len(steps) < len(rows))
