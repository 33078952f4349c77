"""Boosted trees that order a query's candidates, fitted on facts that the evidence never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from kgplatform.learning.budget import Budget
from kgplatform.learning.triples import Doubles, Floats, Mask, among, both_ways, union
from kgplatform.links.boosting import Objective, Trees
from kgplatform.links.evidence import Candidates, Evidence, Search
from kgplatform.store.snapshot import Integers

SEARCH = Search(width=100, from_rules=40, from_frequency=10)
KEPT = 0.15  # the share of a query's unpromising candidates that is learned from


@dataclass(frozen=True, eq=False)
class Lesson:
    """Candidates whose truth is known. One row a candidate; those of a query come together."""

    names: list[str]
    rows: Floats
    query: Integers
    right: Mask
    weight: Floats
    prior: Floats

    def without(self, prefix: str) -> Self:
        """The same lesson, less the features whose names start so."""
        kept = [column for column, name in enumerate(self.names) if not name.startswith(prefix)]
        return replace(self, names=[self.names[column] for column in kept], rows=self.rows[:, kept])


def lessons(
    evidence: Evidence, hidden: Integers, known: Integers, rehearsed: bool, budget: Budget
) -> Iterator[Lesson]:
    """Ask for the `hidden` facts from both ends. Other `known` facts count neither way."""
    answers, neutral = both_ways(hidden), both_ways(known)
    queries = union(answers[:, [1, 0]])
    random = np.random.default_rng(0)
    parts = [queries[start : start + 2048] for start in range(0, len(queries), 2048)]
    for part in (parts[number] for number in random.permutation(len(parts))):
        if not budget.left:
            return
        found = evidence.candidates(part[:, 1], part[:, 0], SEARCH)
        found.features["rehearsed"] = np.full(len(found.query), rehearsed, np.float32)
        right = among(found.edges, answers)
        place = np.arange(len(right)) - np.searchsorted(found.query, found.query)
        promising = right | (found.features["score_rank"] < 10) | (place < 8)
        keep = promising | (random.random(len(right)) < KEPT)
        keep &= np.isin(found.query, found.query[right]) & (right | ~among(found.edges, neutral))
        names = [name for name in found.features if not name.endswith("_rule")]
        weight = np.where(promising, 1, 1 / KEPT).astype(np.float32)
        yield Lesson(
            names,
            found.matrix(names, keep),
            found.query[keep],
            right[keep],
            weight[keep],
            _prior(found)[keep],
        )


def fit_reranker(
    lessons: Sequence[Lesson], rehearsals: int, budget: Budget, seed: int
) -> Trees | None:
    """None if no hidden fact was among its query's candidates."""
    rows, right, weight, prior = (
        np.concatenate([getattr(lesson, name) for lesson in lessons] or [[]])
        for name in ("rows", "right", "weight", "prior")
    )
    if not right.any():
        return None
    query = np.concatenate([np.diff(lesson.query, prepend=-1) > 0 for lesson in lessons]).cumsum()
    # Rehearsals ask much the same queries, so more of them do not call for more trees.
    answers = right.sum() / rehearsals
    return Trees.fit(
        rows,
        lessons[0].names,
        softmax_loss(query, right, weight, prior),
        int(np.clip(1.8 * np.sqrt(answers), 60, 320)),
        budget,
        seed=seed,
        learning_rate=0.1,
        num_leaves=int(np.clip(answers // 120, 8, 96)),
        min_data_in_leaf=50,
        min_sum_hessian_in_leaf=5,
        lambda_l2=80,
        feature_fraction=0.3,
    )


def softmax_loss(query: Integers, right: Mask, weight: Floats, prior: Floats) -> Objective:
    """The cross-entropy of each right answer against only the wrong ones of its query."""
    asked, size, wrong_weight = query[right], query[-1] + 1, weight * ~right

    def derivatives(scores: Doubles) -> tuple[Doubles, Doubles]:
        mass = np.exp(scores + prior)
        wrong = mass * wrong_weight
        total = mass[right] + np.bincount(query, wrong, size)[asked]  # [right answers]
        first = wrong * np.bincount(asked, 1 / total, size)[query]
        second = first - wrong**2 * np.bincount(asked, total**-2.0, size)[query]
        chance = mass[right] / total
        first[right], second[right] = chance - 1, chance * (1 - chance)
        return np.asarray(first), second + 1e-6

    return derivatives


@dataclass(frozen=True, eq=False)
class Ranker:
    """Scores every tail, as the evaluator asks, with the parts that it is given.

    With trees, a candidate's score is its share of the query's probability. With rules alone, it
    is the confidence of its best rule. Entities that are not candidates score below zero, in the
    embedding's order. With the embedding or the network alone, each score is a log-probability.
    """

    evidence: Evidence
    trees: Trees | None = None
    rehearsed: bool = False
    """Whether the answers are like a rehearsal's facts, rather than like the validation facts."""

    @classmethod
    def named(cls, name: str, evidence: Evidence, trees: Trees | None = None) -> Self:
        """The `combination`, or one part alone: the `embedding`, the `network` or the `rules`."""
        if name == "combination":
            return cls(evidence, trees)
        return cls(replace(Evidence(evidence.graph, None, None), **{name: getattr(evidence, name)}))

    def __call__(self, heads: Tensor, steps: Tensor) -> Tensor:
        graph, embedding = self.evidence.graph, self.evidence.embedding
        if embedding:
            scores: Tensor = embedding(heads, steps).log_softmax(dim=1)
            if not self.trees:
                return scores
        elif self.evidence.network:
            return self.evidence.walker(heads, steps).log_softmax(dim=1)
        else:
            scores = torch.full((len(heads), graph.num_nodes), -1.0, device=heads.device)
        found = self.evidence.candidates(heads.cpu().numpy(), steps.cpu().numpy(), SEARCH)
        merits = self._merits(found)
        if self.trees:
            merits = np.exp(merits)
            merits /= np.bincount(found.query, merits)[found.query]
        query, tails = torch.from_numpy(np.stack([found.query, found.edges[:, 2]])).to(heads.device)
        scores[query, tails] = torch.from_numpy(merits).to(scores)
        return scores

    def plausibility(self, triples: Integers) -> Doubles:
        """A score for each triple, from both of its ends, that compares across queries."""
        edges = both_ways(triples)
        order, merits = np.argsort(edges[:, 1], kind="stable"), np.zeros(len(edges))
        for rows in np.array_split(order, -(-len(order) // 8192)):
            heads, steps, tails = edges[rows].T
            found = self.evidence.candidates(heads, steps, Search(12, 0, 0), offered=tails[:, None])
            asked = found.where(found.edges[:, 2] == tails[found.query])
            merits[rows[asked.query]] = self._merits(asked)
        return np.asarray(merits.reshape(2, -1).mean(axis=0))

    def _merits(self, found: Candidates) -> Doubles:
        """The candidates' scores, before any is normalised within its query."""
        features = found.features
        if self.trees:
            features["rehearsed"] = np.full(len(found.query), self.rehearsed, np.float32)
            return self.trees(found.matrix(self.trees.names)) + _prior(found)
        if self.evidence.embedding:
            return features["score"].astype(np.float64)
        if self.evidence.network:
            return features["network_score"].astype(np.float64)
        best = np.max(
            [features[name] for name in ("path_best", "head_best", "tail_precision")], axis=0
        )
        # The next best rules and the tail's frequency break ties.
        others = features["path_second"] + features["head_second"] + features["tail_share"]
        return np.asarray(0.9 * best + others / 30, np.float64)


def _prior(found: Candidates) -> Floats:
    """The trees start from the embedding's opinion, softened, and learn what to add to it."""
    return np.asarray(found.features["new_chance"].clip(min=-8) / 2)
