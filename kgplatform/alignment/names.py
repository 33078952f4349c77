"""How alike two entities' names and descriptions are: in their letters, and in their meaning."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from kgplatform.alignment.problem import Problem
from kgplatform.alignment.propagation import Links, corroborated
from kgplatform.alignment.similarity import Dense, Sparse, matrix, unit, unit_rows
from kgplatform.learning import text
from kgplatform.learning.budget import Budget
from kgplatform.learning.triples import Floats, Mask
from kgplatform.progress import bar, log
from kgplatform.store.snapshot import Integers

LONGEST = 200  # characters of a name or a description that are read
BATCH = 2048
FEWEST_TESTS = 3
CLEAR = 0.4  # a gap between mean cosines that leaves no doubt
CODE = re.compile(r"(?=.*\d)[!-~]+")
"""A name like Q42, /m/0282x or a UUID, which means nothing to a sentence model."""
NUMBERED = re.compile(rf"{CODE.pattern}|.*\d")


def views(problem: Problem, encoder: str, budget: Budget) -> dict[str, Sparse | Dense]:
    """A view for each kind of text that both graphs have, and that there is time to read."""
    sides = problem.left, problem.right
    names = [side.names for side in sides]
    if not _numbers_tell(problem):
        names = [["" if NUMBERED.fullmatch(name) else name for name in own] for own in names]
    found: dict[str, Sparse | Dense] = (
        {"spelling": spelling(*names)} if all(map(any, names)) else {}
    )
    texts = {
        "meaning": [["" if CODE.fullmatch(name) else name for name in own] for own in names],
        "description": [side.descriptions for side in sides],
    }
    for kind, (left, right) in texts.items():
        if any(left) and any(right) and (view := _encoded(left, right, encoder, budget)):
            found[kind] = view
    return found


def spelling(left: list[str], right: list[str]) -> Sparse:
    """The cosine of character n-grams, rare ones counting most."""
    grams = [sorted(set(_grams(name))) for name in (*left, *right)]
    columns, distinct = pd.factorize(np.array([gram for own in grams for gram in own], object))
    rows = np.repeat(np.arange(len(grams)), [len(own) for own in grams])
    rarity = np.log1p(len(grams) / np.bincount(columns))
    both: sparse.csr_array = unit_rows(
        matrix(rarity[columns], rows, columns, (len(grams), len(distinct)))
    )
    return Sparse(both[: len(left)], both[len(left) :])


def support(view: Sparse | Dense, seeds: Integers) -> float:
    """From 0 to 1: how clearly the seeds are more alike than the same entities wrongly paired."""
    if len(seeds) < FEWEST_TESTS:
        return 1.0
    gaps = view.of(seeds) - view.of(_shifted(seeds))
    at_least = gaps.mean() - 2 * gaps.std() / np.sqrt(len(gaps))
    return float(np.clip(at_least / CLEAR, 0, 1))


def _numbers_tell(problem: Problem) -> bool:
    """Whether names such as Q42 or `node 7` agree between the graphs by more than coincidence.

    The seeds decide. If too few of them have such names, the facts do. Either is compared with
    what it says of the same entities wrongly paired.
    """
    left, right = problem.left.names, problem.right.names
    known = np.concatenate([problem.seeds, problem.accepted])

    def numbered(pairs: Integers) -> Mask:
        ends = ((left[one], right[other]) for one, other in pairs.tolist())
        return np.array([all(map(NUMBERED.fullmatch, names)) for names in ends], bool)

    if len(tests := known[numbered(known)]) >= FEWEST_TESTS:
        spelt = spelling([left[n] for n in tests[:, 0]], [right[n] for n in tests[:, 1]])
        return support(spelt, np.arange(len(tests)).repeat(2).reshape(-1, 2)) > 0.5
    place = {name: number for number, name in enumerate(right) if name}
    equal = np.array([(n, place[name]) for n, name in enumerate(left) if name in place], int)
    equal = equal.reshape(-1, 2)
    is_test = numbered(equal)
    tests, others = equal[is_test], np.concatenate([equal[~is_test], known])
    if not len(tests):
        return False
    links = Links(problem.left), Links(problem.right)
    actual, by_chance = (
        corroborated(*links, np.concatenate([tried, others]))[: len(tests)].sum()
        for tried in (tests, _shifted(tests))
    )
    return bool(actual > 2 * by_chance + FEWEST_TESTS)


def _shifted(pairs: Integers) -> Integers:
    """Not shuffled: ids that are given out in order tend to have like degrees."""
    return np.column_stack([pairs[:, 0], np.roll(pairs[:, 1], 1)])


def _grams(name: str) -> Iterator[str]:
    letters = unicodedata.normalize("NFKD", name[:LONGEST].casefold())
    for word in re.findall(r"[^\W\d_]+|\d+", re.sub("[\u0300-\u036f]", "", letters)):
        padded = f" {word} "
        yield padded
        yield from (padded[i : i + 3] for i in range(len(word)))
        # An ideograph is a word in itself.
        yield from (sign for sign in word if unicodedata.east_asian_width(sign) == "W")


def _encoded(left: list[str], right: list[str], encoder: str, budget: Budget) -> Dense | None:
    """No text is a vector of zeros."""
    texts = [own[:LONGEST] for own in (*left, *right)]
    distinct = sorted(set(texts) - {""}, key=lambda own: (own.isascii(), len(own), own))
    parts = []
    with bar("Reading names", len(distinct)) as shown:
        for start in range(0, len(distinct), BATCH):
            if not budget.left:
                log.warning("There was no time for the sentence model to read all the texts.")
                return None
            parts.append(text.encode(distinct[start : start + BATCH], encoder))
            shown.update(len(parts[-1]))
    table: Floats = np.concatenate(parts)
    # What all texts have in common says nothing. A few texts do not show what that is.
    table = np.concatenate([table - table.sum(axis=0) / (len(table) + 50), 0 * table[:1]])
    vectors = unit(table[pd.Index(distinct).get_indexer(pd.Index(texts))])
    return Dense(vectors[: len(left)], vectors[len(left) :])
