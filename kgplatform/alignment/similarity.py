"""Ways of likening two graphs' entities, none of which holds a matrix of all pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from kgplatform.learning.kernels import in_threads, kernel, shares
from kgplatform.learning.triples import Doubles, Floats, union
from kgplatform.store.snapshot import Integers

CHUNK = 2**22  # dense scores held at once
CROWD = 4_000_000
"""A feature that more pairs share than this counts in their scores, but shortlists none of them."""

Indices = NDArray[np.int32]
Rows = tuple[Indices, Indices, Floats]
"""A sparse matrix as a kernel takes it: where each row starts, then columns and values."""


class Sparse(NamedTuple):
    """A pair's similarity is the dot product of a row of `left` and a row of `right`."""

    left: sparse.csr_array
    right: sparse.csr_array

    def of(self, pairs: Integers) -> Floats:
        """`pairs` is [count, 2], and is quickest when sorted."""
        left, right, width = _rows(self.left), _rows(self.right), self.left.shape[1]
        parts = in_threads(lambda s: _sparse_dots(left, right, width, pairs[s]), shares(len(pairs)))
        return np.concatenate([np.empty(0, np.float32), *parts])

    def shortlist(self, size: int) -> Integers:
        """The pairs in which either entity is among the other's `size` most similar."""
        width = self.left.shape[1]
        holders = [np.bincount(side.indices, minlength=width) for side in (self.left, self.right)]
        telling = np.flatnonzero(holders[0] * holders[1] <= CROWD)
        left, right = self.left[:, telling], self.right[:, telling]
        return union(_best(left, right, size), _best(right, left, size)[:, ::-1])


class Dense(NamedTuple):
    """As `Sparse`, for vectors."""

    left: Floats
    right: Floats

    def of(self, pairs: Integers) -> Floats:
        parts = in_threads(
            lambda share: _dense_dots(self.left, self.right, pairs[share]), shares(len(pairs))
        )
        return np.concatenate([np.empty(0, np.float32), *parts])

    def shortlist(self, size: int) -> Integers:
        """One pass over the products serves both directions."""
        across, down = _empty_lists(len(self.left), size), _empty_lists(len(self.right), size)
        for start, scores in self._blocks():
            _keep_best(scores, start, across, down)
        return union(_listed(across[0]), _listed(down[0])[:, ::-1])

    def shortlist_of_rest(self, size: int, taken: Integers) -> Integers:
        """As `shortlist`, among the entities that are in no pair that is `taken`."""
        lefts = np.setdiff1d(np.arange(len(self.left)), taken[:, 0])
        rights = np.setdiff1d(np.arange(len(self.right)), taken[:, 1])
        found = Dense(self.left[lefts], self.right[rights]).shortlist(size)
        return np.column_stack([lefts[found[:, 0]], rights[found[:, 1]]])

    def _blocks(self) -> Iterator[tuple[int, Floats]]:
        left, right = torch.from_numpy(self.left), torch.from_numpy(self.right)
        height = max(CHUNK // max(len(right), 1), 128)
        for start in range(0, len(left), height):
            yield start, (left[start : start + height] @ right.T).numpy()


def matrix(
    values: ArrayLike, rows: Integers, columns: Integers, shape: tuple[int, int]
) -> sparse.csr_array:
    """A lone value is repeated, and values in one place add up."""
    data = np.broadcast_to(values, len(rows)).astype(np.float32)
    return sparse.csr_array((data, (rows.astype(np.int32), columns.astype(np.int32))), shape)


def unit(vectors: Floats, least: float = 1e-12) -> Floats:
    """Rows of length 1, but for those shorter than `least`."""
    return torch.nn.functional.normalize(torch.from_numpy(vectors), dim=1, eps=least).numpy()


def lengths(rows: sparse.csr_array) -> Floats:
    return np.asarray(np.sqrt(rows.power(2).sum(axis=1)), np.float32)


def scaled(rows: sparse.csr_array, factors: Floats | Doubles) -> sparse.csr_array:
    """Each row times its factor."""
    values = rows.data * np.repeat(factors, np.diff(rows.indptr))
    return sparse.csr_array((values.astype(np.float32), rows.indices, rows.indptr), rows.shape)


def unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    return scaled(rows, 1 / np.maximum(lengths(rows), 1e-12))


Lists = tuple[Integers, Floats]
"""For each entity, the best others so far and their scores, best first. -1 is an empty place."""


def _empty_lists(count: int, size: int) -> Lists:
    return np.full((count, size), -1), np.zeros((count, size), np.float32)


def _listed(others: Integers) -> Integers:
    owners, places = np.nonzero(others >= 0)
    return np.column_stack([owners, others[owners, places]])


def _rows(rows: sparse.csr_array) -> Rows:
    return (
        rows.indptr.astype(np.int32, copy=False),
        rows.indices.astype(np.int32, copy=False),
        rows.data.astype(np.float32, copy=False),
    )


def _best(left: sparse.csr_array, right: sparse.csr_array, size: int) -> Integers:
    (height, _), (width, _) = left.shape, right.shape
    lists, features, holders = _empty_lists(height, size), _rows(left), _rows(right.T.tocsr())
    in_threads(
        lambda s: _search(features, holders, width, s.start, min(s.stop, height), lists),
        shares(height),
    )
    return _listed(lists[0])


@kernel
def _insert(lists: Lists, owner: int, other: int, score: float) -> None:
    others, scores = lists
    place = others.shape[1] - 1
    while place and scores[owner, place - 1] < score:
        others[owner, place] = others[owner, place - 1]
        scores[owner, place] = scores[owner, place - 1]
        place -= 1
    others[owner, place], scores[owner, place] = other, score


@kernel
def _search(features: Rows, holders: Rows, width: int, first: int, last: int, lists: Lists) -> None:
    """Each row's products with all that share a feature with it. Values are positive."""
    (starts, columns, values), (held_from, others, weights) = features, holders
    sums, touched = np.zeros(width, np.float32), np.empty(width + 1, np.int32)
    best = lists[1]
    for row in range(first, last):
        count = 0
        for i in range(starts[row], starts[row + 1]):
            value = values[i]
            for j in range(held_from[columns[i]], held_from[columns[i] + 1]):
                other = others[j]
                touched[count] = other
                count += int(sums[other] == 0)
                sums[other] += value * weights[j] + np.float32(1e-20)
        for other in touched[:count]:
            if sums[other] > best[row, -1]:
                _insert(lists, row, other, sums[other])
            sums[other] = 0


@kernel
def _keep_best(scores: Floats, start: int, across: Lists, down: Lists) -> None:
    floors = down[1][:, -1].copy()
    for i in range(scores.shape[0]):
        floor = np.float32(0)
        for j in range(scores.shape[1]):
            score = scores[i, j]
            if score > floor:
                _insert(across, start + i, j, score)
                floor = across[1][start + i, -1]
            if score > floors[j]:
                _insert(down, j, start + i, score)
                floors[j] = down[1][j, -1]


@kernel
def _sparse_dots(left: Rows, right: Rows, width: int, pairs: Integers) -> Floats:
    (starts, columns, values), (right_starts, right_columns, right_values) = left, right
    dots, spread = np.zeros(len(pairs), np.float32), np.zeros(width, np.float32)
    begin = end = 0
    for n in range(len(pairs)):
        row, other = pairs[n, 0], pairs[n, 1]
        if n == 0 or row != pairs[n - 1, 0]:
            for i in range(begin, end):
                spread[columns[i]] = 0
            begin, end = starts[row], starts[row + 1]
            for i in range(begin, end):
                spread[columns[i]] = values[i]
        total = np.float32(0)
        for j in range(right_starts[other], right_starts[other + 1]):
            total += spread[right_columns[j]] * right_values[j]
        dots[n] = total
    return dots


@kernel
def _dense_dots(left: Floats, right: Floats, pairs: Integers) -> Floats:
    dots = np.zeros(len(pairs), np.float32)
    for n in range(len(pairs)):
        one, other, total = left[pairs[n, 0]], right[pairs[n, 1]], np.float32(0)
        for i in range(len(one)):
            total += one[i] * other[i]
        dots[n] = total
    return dots
