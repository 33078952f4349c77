"""Set operations on arrays of (head, relation, tail) rows.

Models answer only one kind of query, (head, relation, ?). To ask for a head they follow the
relation backwards, so each relation r has two *steps*: 2r forwards and 2r + 1 backwards. The
reverse of any step is `step ^ 1`, and adding a relation renumbers nothing.
"""

import numpy as np
from numpy.typing import NDArray

from kgplatform.store.snapshot import Integers

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]

NO_TRIPLES: Integers = np.empty((0, 3), np.int64)
_MIDDLE: Integers = np.array([0, 1, 0])


def forwards(facts: Integers) -> Integers:
    """Facts as (head, step, tail) edges."""
    return facts << _MIDDLE


def reverse(edges: Integers) -> Integers:
    """The same edges, followed from their other end."""
    return edges[:, ::-1] ^ _MIDDLE


def both_ways(facts: Integers) -> Integers:
    """[2 * facts, 3]: every fact as an edge forwards, then every fact as an edge backwards."""
    edges = forwards(facts)
    return np.concatenate([edges, reverse(edges)])


def as_facts(edges: Integers) -> Integers:
    """The facts that edges of either direction state."""
    return np.asarray(np.where(edges[:, 1:2] & 1, edges[:, ::-1], edges) >> _MIDDLE)


def among(rows: Integers, others: Integers) -> Mask:
    """Which of `rows` are in `others`. Rows may have any width."""
    if not len(rows) or not len(others):
        return np.zeros(len(rows), bool)
    shape = np.maximum(rows.max(axis=0), others.max(axis=0)) + 1
    keys, wanted = np.sort(_keys(others, shape)), _keys(rows, shape)
    found: Mask = keys[np.searchsorted(keys[:-1], wanted)] == wanted
    return found


def without(triples: Integers, *others: Integers) -> Integers:
    return triples[~among(triples, np.concatenate(others))]


def union(*parts: Integers) -> Integers:
    """The distinct rows of all parts, sorted."""
    rows = np.concatenate(parts)
    shape = rows.max(axis=0, initial=0) + 1
    keys = np.sort(_keys(rows, shape))
    return np.column_stack(np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], shape))


def sample(rows: Integers, count: int, seed: int = 0) -> Integers:
    """At most `count` rows, in their order."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), count, replace=False))]


def spans(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Every position in each range(start, stop), beside the number of its range."""
    sizes = stops - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (stops - sizes.cumsum())[owners]


def _keys(rows: Integers, shape: Integers) -> Integers:
    return np.asarray(np.ravel_multi_index(tuple(rows.T), tuple(shape)))
