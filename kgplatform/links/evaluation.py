"""Scoring a model on held-out facts: their entities, their relations or their dates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgplatform.errors import KGPlatformError
from kgplatform.learning.calendar import Calendar, is_closed
from kgplatform.learning.ranking import (
    Evaluator,
    by_relation,
    frequency_baseline,
    summarise,
)
from kgplatform.learning.triples import with_periods
from kgplatform.links.reranker import Ranker
from kgplatform.links.time.dating import Dater, aeiou, bin_scores, overlap
from kgplatform.links.time.embedding import DatedEmbedding
from kgplatform.store.snapshot import Integers, Snapshot

Figures = dict[str, Any]

PROTOCOLS = {
    "filtered": "filtered ranking against all {}, ties averaged",
    "time-aware": "time-aware filtered ranking against all {}, ties averaged; a rank is the mean "
    "over the {unit}s of the fact's period",
    "hyte": "HyTE's raw ranking against all {}, ties averaged, at the {unit} of the fact's start",
}


@dataclass(frozen=True, eq=False)
class Exam:
    """Held-out `facts`, for a model whose evidence is `train`."""

    snapshot: Snapshot
    train: Integers
    known: Integers
    facts: Integers
    protocol: str
    device: torch.device

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            raise KGPlatformError(
                f"There is no protocol called {self.protocol!r}. Use {', '.join(PROTOCOLS)}."
            )
        if self.protocol != "filtered" and not self.snapshot.has_dates:
            raise KGPlatformError(f"The protocol {self.protocol} needs dates. This graph has none.")

    def entities(self, ranker: Ranker) -> Figures:
        snapshot, (facts, known) = self.snapshot, self._asked_and_filtered()
        evaluator = Evaluator(known, snapshot.num_nodes, self.device)
        ranks = evaluator.ranks(ranker, facts)
        baseline = evaluator.ranks(frequency_baseline(self.train, snapshot.num_nodes), facts)
        figures = self._ranked("entities, heads and tails", ranks, baseline)
        if self.protocol == "hyte":  # The paper gives each end apart.
            figures |= {"tails": summarise(ranks[0]), "heads": summarise(ranks[1])}
        return figures

    def relations(self, ranker: Ranker) -> Figures:
        """The evaluator takes each pair of entities for a head, and the relations for its tails."""
        facts, known = self._asked_and_filtered()
        ends = np.concatenate([facts[:, :3:2], known[:, :3:2]])
        pairs, numbers = np.unique(ends, axis=0, return_inverse=True)
        facts, known = (
            np.column_stack([pair, np.zeros_like(pair), rows[:, 1], rows[:, 3:]])
            for pair, rows in zip(np.split(numbers, [len(facts)]), (facts, known), strict=True)
        )
        uses = np.bincount(self.train[:, 1], minlength=len(self.snapshot.relations))

        def score(heads: Tensor, steps: Tensor, periods: Tensor | None = None) -> Tensor:
            dates = None if periods is None else periods.cpu().numpy()
            return torch.from_numpy(ranker.relations(pairs[heads.cpu().numpy()], dates))

        def by_use(heads: Tensor, steps: Tensor, periods: Tensor | None = None) -> Tensor:
            return torch.tensor(uses).float().expand(len(heads), -1)

        evaluator = Evaluator(known, max(len(pairs), len(uses)), torch.device("cpu"))
        return self._ranked(
            "relations", *(evaluator.tail_ranks(scorer, facts)[None] for scorer in (score, by_use))
        )

    def dates(self, ranker: Ranker, dater: Dater) -> Figures:
        facts, evidence = self.facts[is_closed(self.facts[:, 3])], ranker.evidence
        if not len(facts):
            raise KGPlatformError("No held-out fact has both a start and an end to compare with.")
        embedding = evidence.embedding
        assert isinstance(embedding, DatedEmbedding)
        calendar, truth = self._calendar, facts[:, 3]
        guessed, confidence = dater(evidence, facts[:, :3])

        scores = bin_scores(embedding, facts[:, :3])
        first, last = embedding.span(torch.from_numpy(truth).to(embedding.device))
        bins = np.arange(embedding.num_bins)
        inside = (first.cpu().numpy()[:, None] <= bins) & (bins <= last.cpu().numpy()[:, None])
        best = scores.max(axis=1, where=inside, initial=-np.inf, keepdims=True)
        bin_ranks = 1 + ((scores > best) + ~inside * (scores == best) / 2).sum(axis=1)

        usual = self._usual_periods()[facts[:, 1]]
        return {
            "protocol": f"aeIOU in {calendar.unit}s, over the facts with both a start and an end",
            "aeiou": float(aeiou(calendar, guessed, truth).mean()),
            "overlap_rate": float(np.mean(overlap(calendar, guessed, truth) > 0)),
            "mean_confidence": float(confidence.mean()),
            "bin_mean_rank": float(bin_ranks.mean()),
            "bins": embedding.num_bins,
            "facts": len(facts),
            "baseline": {"name": "median", "aeiou": float(aeiou(calendar, usual, truth).mean())},
        }

    @property
    def _calendar(self) -> Calendar:
        return Calendar.of(self.known[:, 3:].ravel())

    def _asked_and_filtered(self) -> tuple[Integers, Integers]:
        facts, known = self.facts, self.known
        if self.protocol == "hyte":
            starts = self._calendar.at(self._calendar.ticks(facts[:, 3])[0])
            return with_periods(facts, starts * (facts[:, 3] > 0)), known[:0, :3]
        return facts, known if self.protocol == "time-aware" else known[:, :3]

    def _ranked(self, candidates: str, ranks: Any, baseline: Any) -> Figures:
        relations = self.snapshot.relations
        return {
            "protocol": PROTOCOLS[self.protocol].format(candidates, unit=self._calendar.unit),
            **summarise(ranks),
            "facts": len(self.facts),
            "baseline": {"name": "frequency", **summarise(baseline)},
            "relations": by_relation(ranks, self.facts, relations.ids, relations.names),
        }

    def _usual_periods(self) -> Integers:
        """By relation: from the median start of its training facts to their median end."""
        dated = self.train[self.train[:, 3] > 0]
        ticks = np.array(self._calendar.ticks(dated[:, 3]))
        medians = [
            np.median(ticks[:, like] if (like := dated[:, 1] == relation).any() else ticks, axis=1)
            for relation in range(len(self.snapshot.relations))
        ]
        return self._calendar.between(*np.array(medians, np.int64).T)
