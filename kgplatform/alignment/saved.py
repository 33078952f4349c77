"""A trained alignment on disk. It names its entities itself, so it outlives changes to them."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kgplatform.alignment import matching
from kgplatform.errors import KGPlatformError
from kgplatform.learning.ranking import Ranks, summarise
from kgplatform.learning.runs import Run, unpack
from kgplatform.learning.triples import among
from kgplatform.store.snapshot import Integers, Vocabulary

PROTOCOL = "each pair's match ranked among the matches of all the pairs, ties averaged"
BELIEVED = 0.5
"""A seed that has less trust than this is believed wrong."""


class Alignment:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.left, self.right = (
            Vocabulary(*words) for words in unpack(run.read("entities")["vocabularies"])
        )

    @cached_property
    def matches(self) -> pd.DataFrame:
        """Each entity's likeliest match, however unlikely, best first. Seeds are not among them."""
        saved = self.run.read("matches")
        table = self._named(saved["pairs"])
        table = table.assign(confidence=saved["confidence"], reason=unpack(saved["reasons"]))
        return table.sort_values("confidence", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def seeds(self) -> pd.DataFrame:
        saved = self.run.read("seeds")
        return self._named(saved["pairs"]).assign(trusted=saved["trusted"], trust=saved["trust"])

    def doubts(self) -> pd.DataFrame:
        """The seeds believed wrong, worst first, each with the match that is proposed instead."""
        doubted = self.seeds[self.seeds["trust"] < BELIEVED].drop(columns="trusted")
        better = self.matches.drop(columns=["entity_name", "reason"])
        better = better.rename(columns={"match": "instead", "match_name": "instead_name"})
        table = doubted.merge(better, how="left", on="entity")
        return table.sort_values("trust", kind="stable", ignore_index=True)

    def correspondence(self) -> pd.DataFrame:
        """All that is known or guessed, one pair an entity: `entity`, `match` and `confidence`."""
        given = self._named(self.run.read("seeds")["taken"]).assign(confidence=1.0)
        table = pd.concat([given, self.matches])[["entity", "match", "confidence"]]
        return table.drop_duplicates("entity").drop_duplicates("match", ignore_index=True)

    def evaluate(self, truth: Integers, min_confidence: float) -> dict[str, Any]:
        """Score the model on true pairs, leaving out those that it was given."""
        seeds, lists = self.run.read("seeds"), self.run.read("shortlists")
        is_given = among(truth, np.concatenate([seeds["pairs"], seeds["taken"]]))
        if not len(truth := truth[~is_given]):
            raise KGPlatformError(
                "The model was given all these pairs, so they cannot test it. Give others, or "
                "drop --examples to see how it did on held-out seeds."
            )

        def ranked(name: str, rights: Integers) -> dict[str, float]:
            pairs, shares = lists[f"{name}.pairs"].astype(np.int64), lists[f"{name}.shares"]
            kept = np.isin(pairs[:, 1], rights)
            return figures(matching.ranks(pairs[kept], shares[kept], truth, len(rights)))

        tested, saved = np.unique(truth[:, 1]), self.run.read("matches")
        written = saved["pairs"][saved["confidence"] >= min_confidence]
        hits = among(written[np.isin(written[:, 0], truth[:, 0])], truth)
        return {
            "protocol": PROTOCOL,
            "pairs": len(truth),
            "left_out": int(is_given.sum()),
            **ranked("model", tested),
            "whole_graph": ranked("model", np.arange(len(self.right))),
            "baseline": {"hits_at_1": self._equal_names(truth, tested)},
            "precision": float(hits.mean()) if len(hits) else None,
            "recall": float(hits.sum() / len(truth)),
            "parts": [
                {"part": name, **ranked(name, tested)} for name in self.run.settings["parts"]
            ],
        }

    def _equal_names(self, truth: Integers, rights: Integers) -> float:
        """The Hits@1 of choosing at random among the entities that have the same name."""
        namesakes = Counter(self.right.names[right].casefold() for right in rights)
        names = ((self.left.names[a].casefold(), self.right.names[b].casefold()) for a, b in truth)
        return sum(1 / namesakes[one] for one, other in names if one == other) / len(truth)

    def _named(self, pairs: Integers) -> pd.DataFrame:
        ends = {"entity": (self.left, pairs[:, 0]), "match": (self.right, pairs[:, 1])}
        ids = {end: [words.ids[n] for n in numbers] for end, (words, numbers) in ends.items()}
        names = {
            f"{end}_name": [words.names[n] for n in numbers]
            for end, (words, numbers) in ends.items()
        }
        return pd.DataFrame(ids | names, dtype=str)


def figures(ranks: Ranks) -> dict[str, float]:
    """A mean rank would say little: only a shortlist is ranked."""
    return {name: value for name, value in summarise(ranks).items() if name != "mean_rank"}
