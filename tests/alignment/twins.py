"""Two views of one made-up world, whose true pairs are known."""

import zlib

import numpy as np
import pandas as pd

from kgplatform.alignment import Problem, Side
from kgplatform.alignment.problem import NO_PAIRS
from kgplatform.store.snapshot import Snapshot, Vocabulary

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


class Twins:
    """Each view keeps most of the world's facts, under ids and relations of its own.

    The first `single` entities of each view have no match in the other. Ids are `e0`, `e1`... in
    both, and equal ids are not matches.
    """

    def __init__(self, size=300, single=0, kept=0.8, seed=0):
        random = np.random.default_rng(seed)
        total = size + single
        world = random.integers([total, 5, total], size=(5 * total, 3))
        words = ["".join(random.choice(SYLLABLES, 5)) for _ in range(total)]
        self.facts, self.names, numbers = [], [], []
        for members in (np.arange(size), np.r_[np.arange(size, total), np.arange(single, size)]):
            number = np.full(total, -1)
            number[members] = random.permutation(size)
            facts = np.c_[
                number[world[:, 0]], (world[:, 1] + len(numbers)) % 5, number[world[:, 2]]
            ]
            facts = facts[(facts >= 0).all(axis=1) & (random.random(len(facts)) < kept)]
            self.facts.append(np.unique(facts, axis=0))
            self.names.append([words[member] for member in members[np.argsort(number[members])]])
            numbers.append(number[single:size])
        self.truth = random.permutation(np.column_stack(numbers))
        self.ids = [f"e{number:04}" for number in range(size)]

    def problem(self, seeds, names=None, trusted=False):
        """`names` has a list for each view, or is None to align by structure alone."""
        blank, relations = [""] * len(self.ids), Vocabulary(list("pqrst"), list("pqrst"))
        sides = [
            Side(
                str(n),
                Snapshot(Vocabulary(self.ids, own or self.ids), relations, facts),
                own or blank,
                blank,
            )
            for n, (facts, own) in enumerate(zip(self.facts, names or [None, None], strict=True))
        ]
        order = np.lexsort(seeds.T[::-1])
        marks = np.broadcast_to(trusted, len(seeds))[order]
        return Problem(*sides, seeds[order], marks, NO_PAIRS, NO_PAIRS)

    def spoil(self, seeds, count):
        """The first `count` seeds swap their matches."""
        return np.r_[np.c_[seeds[:count, 0], np.roll(seeds[:count, 1], 1)], seeds[count:]]

    def named(self, pairs):
        return pd.DataFrame(np.array(self.ids)[pairs], columns=["entity", "match"])

    def ingest(self, graph, view):
        ids, (heads, types, tails) = np.array(self.ids), self.facts[view].T
        facts = {"head": ids[heads], "relation": np.array(list("pqrst"))[types], "tail": ids[tails]}
        names = pd.DataFrame({"id": ids, "name": self.names[view]})
        graph.ingest(pd.DataFrame(facts), entities=names)
        return graph


def vector(word, dim=32):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dim, np.float32)
