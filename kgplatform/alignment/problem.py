"""What an aligner is given, and what it gives back."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from kgplatform.alignment.similarity import Dense, Sparse
from kgplatform.learning.budget import Budget
from kgplatform.learning.runs import Arrays, Point
from kgplatform.learning.triples import Doubles, Mask, both_ways
from kgplatform.store.snapshot import Integers, Snapshot

NO_PAIRS: Integers = np.empty((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two graphs. Models read `names` and `descriptions`, and never the snapshot's."""

    graph: str
    snapshot: Snapshot
    names: list[str]
    descriptions: list[str]

    def __len__(self) -> int:
        return self.snapshot.num_nodes

    @cached_property
    def edges(self) -> Integers:
        """[count, 3]: each fact both ways as (head, step, tail). A loop names no neighbour."""
        facts = self.snapshot.facts
        return both_ways(facts[facts[:, 0] != facts[:, 2]])

    @property
    def num_steps(self) -> int:
        return 2 * len(self.snapshot.relations)

    @cached_property
    def degrees(self) -> Integers:
        return np.bincount(self.edges[:, 0], minlength=len(self))

    @property
    def has_facts(self) -> Mask:
        return self.degrees > 0


@dataclass(frozen=True, eq=False)
class Problem:
    """Every array of pairs is [count, 2]: an entity of `left` and one of `right`, sorted."""

    left: Side
    right: Side
    seeds: Integers
    trusted: Mask
    """The seeds that are beyond doubt."""
    accepted: Integers
    rejected: Integers
    """The verdicts on earlier guesses."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    @cached_property
    def fingerprint(self) -> str:
        sides = [
            (side.graph, side.snapshot.fingerprint, side.names, side.descriptions)
            for side in (self.left, self.right)
        ]
        pairs = [part.tolist() for part in (self.seeds, self.trusted, self.accepted, self.rejected)]
        return hashlib.sha256(json.dumps([sides, pairs]).encode()).hexdigest()


class Settings(NamedTuple):
    held_out: Mask
    """The seeds that a trial must not see."""
    budget: Budget
    random: np.random.Generator
    device: torch.device
    encoder: str


class Scored(NamedTuple):
    """A shortlist of sorted pairs. A score is a pair's log-odds against having no match."""

    pairs: Integers
    scores: Doubles


@dataclass(frozen=True, eq=False)
class Outcome:
    trial: Scored
    """Made without the held-out seeds, so that they can judge it."""
    final: Scored
    trust: Doubles
    """The chance that each seed is right."""
    curve: list[Point]
    weights: Mapping[str, float]
    """What each kind of evidence counted for."""
    texts: Mapping[str, Sparse | Dense] = field(default_factory=dict)
    """The views of names and descriptions that counted."""
    parts: Mapping[str, Scored] = field(default_factory=dict)
    """The model's parts alone, to compare it with."""
    vectors: Arrays | None = None
