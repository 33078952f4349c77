"""The queries of `predict`: from ids and names to numbers, and their answers back again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import dates
from kgplatform.loaders.queries import Query
from kgplatform.store import entities
from kgplatform.store.graph import StoredGraph
from kgplatform.store.names import resolve_relation
from kgplatform.store.snapshot import Integers, Snapshot, Vocabulary

if TYPE_CHECKING:
    from kgplatform.links import Predictor


def number(graph: StoredGraph, snapshot: Snapshot, queries: Sequence[Query]) -> Integers:
    """[queries, 3], with -1 for the part to find."""
    if any(list(query).count(None) > 1 for query in queries):
        raise KGPlatformError("Give at least two of --head, --relation and --tail.")
    texts = {end for head, _, tail in queries for end in (head, tail) if end is not None}
    numbers = {text: snapshot.entities.numbers.get(text, -1) for text in texts}
    if names := sorted(text for text, number in numbers.items() if number < 0):
        ids = entities.resolve_ids(graph, names)
        numbers |= {
            name: snapshot.entities.numbers[id] for name, id in zip(names, ids, strict=True)
        }
    rows = [
        (
            -1 if head is None else numbers[head],
            -1 if relation is None else resolve_relation(snapshot.relations, str(relation)),
            -1 if tail is None else numbers[tail],
        )
        for head, relation, tail in queries
    ]
    return np.array(rows, np.int64).reshape(-1, 3)


def answer(predictor: "Predictor", queries: Integers, top: int, at: int | None) -> pd.DataFrame:
    """Each query gets entities, relations or a period, whichever it lacks."""
    snapshot = predictor.snapshot
    whole, pairs = np.flatnonzero((queries >= 0).all(axis=1)), np.flatnonzero(queries[:, 1] < 0)
    if len(whole) and at is not None:
        raise KGPlatformError("A head, a relation and a tail ask for a date. Drop one, or --at.")
    parts = [_period(predictor.date(queries[row])[:top], row) for row in whole.tolist()]
    if len(pairs):
        found = predictor.relate(queries[pairs, ::2], top, at)
        parts.append(named(found, "relation", snapshot.relations, pairs))
    others = np.setdiff1d(np.arange(len(queries)), np.append(whole, pairs))
    if len(others) or not parts:
        found = predictor.predict(queries[others], top, at)
        parts.append(named(found, "entity", snapshot.entities, others))
    return pd.concat(parts).sort_values("query", kind="stable", ignore_index=True)


def named(found: pd.DataFrame, column: str, words: Vocabulary, queries: Integers) -> pd.DataFrame:
    """`id` and `name` in place of the numbers in `column`, and each `query` renumbered."""
    numbers = found.pop(column)
    found.insert(1, "id", [words.ids[number] for number in numbers])
    found.insert(2, "name", [words.names[number] for number in numbers])
    return found.assign(query=queries[found["query"].to_numpy(np.int64)])


def _period(found: pd.DataFrame, query: int) -> pd.DataFrame:
    ends = [(row["start"], row["end"]) for row in found.to_dict("records")]
    ids = ["/".join(".." if date is None else dates.spell(date) for date in pair) for pair in ends]
    names = [dates.spell_period(*pair) for pair in ends]
    table = found.rename(columns={"confidence": "score"}).assign(query=query, id=ids, name=names)
    return table[["query", "id", "name", "score", "reason", "start", "end"]]
