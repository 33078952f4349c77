"""The one evaluator for everything that ranks entities."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kgplatform.errors import KGPlatformError
from kgplatform.learning.triples import both_ways, spans, union
from kgplatform.progress import bar
from kgplatform.store.snapshot import Integers

PROTOCOL = "filtered ranking against all entities, heads and tails, ties averaged"
CHUNK = 2**24  # scores held at once

Scorer = Callable[[Tensor, Tensor], Tensor]
"""Takes heads and steps, each [batch]. Scores every tail: [batch, num_nodes]; higher wins."""

Ranks = NDArray[np.float64]


class Evaluator:
    """Ranks facts among all entities, leaving out the other answers that are `known`."""

    def __init__(self, known: Integers, num_nodes: int, device: torch.device) -> None:
        edges = union(both_ways(known)[:, [1, 0, 2]])  # step, head, tail
        self._queries = edges[:, 0] * num_nodes + edges[:, 1]
        self._answers = edges[:, 2]
        self._num_nodes = num_nodes
        self._device = device

    @torch.no_grad()
    def ranks(self, scorer: Scorer, facts: Integers) -> Ranks:
        """[2, facts]: the rank of each fact's tail, and of its head. The best is 1."""
        edges = both_ways(facts)
        order = np.lexsort((edges[:, 0], edges[:, 1]))  # Scorers share work within a relation.
        size = max(CHUNK // self._num_nodes, 1)
        parts = []
        with bar("Ranking", len(edges), " queries") as shown:
            for start in range(0, len(edges), size):
                parts.append(self._rank(scorer, edges[order[start : start + size]]))
                shown.update(len(parts[-1]))
        ranks = np.empty(len(edges))
        ranks[order] = torch.cat(parts).cpu().numpy()
        if np.isnan(ranks).any():
            raise KGPlatformError("The model gave a score that is not a number. Train it again.")
        return ranks.reshape(2, -1)

    def mrr(self, scorer: Scorer, facts: Integers) -> float:
        return summarise(self.ranks(scorer, facts))["mrr"]

    def _rank(self, scorer: Scorer, edges: Integers) -> Tensor:
        queries = edges[:, 1] * self._num_nodes + edges[:, 0]
        starts, stops = np.searchsorted(self._queries, [queries, queries + 1])
        owners, positions = spans(starts, stops)
        heads, steps, tails, rows, known = (
            torch.from_numpy(part).to(self._device, non_blocking=True)
            for part in (*edges.T.copy(), owners, self._answers[positions])
        )
        scores = scorer(heads, steps)  # [batch, num_nodes]
        broken = scores.amax(dim=1).isnan()
        # +1 for a better candidate, -1 for a worse one, 0 for a tie (two infinities give NaN).
        signs = (scores - scores.gather(1, tails[:, None])).nan_to_num_(0.0).sign_()
        doubled = signs.add_(1)
        doubled[rows, known] = 0
        doubled.scatter_(1, tails[:, None], 0)
        return (1 + doubled.sum(dim=1).double() / 2).masked_fill(broken, torch.nan)


def summarise(ranks: Ranks) -> dict[str, float]:
    return {
        "mrr": float(np.mean(1 / ranks)),
        **{f"hits_at_{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)},
        "mean_rank": float(np.mean(ranks)),
    }


def by_relation(
    ranks: Ranks, facts: Integers, ids: Sequence[str], names: Sequence[str]
) -> list[dict[str, Any]]:
    """Each relation's figures, the most frequent first."""
    relations, counts = np.unique(facts[:, 1], return_counts=True)
    return [
        {"relation": ids[relation], "name": names[relation], "facts": int(count)}
        | summarise(ranks[:, facts[:, 1] == relation])
        for relation, count in sorted(zip(relations, counts, strict=True), key=lambda row: -row[1])
    ]


def frequency_baseline(facts: Integers, num_nodes: int) -> Scorer:
    """Ignores the head, and scores a tail by how often it fills the relation."""
    edges = both_ways(facts)

    def score(heads: Tensor, steps: Tensor) -> Tensor:
        asked, rows = steps.unique(return_inverse=True)
        counts = [
            np.bincount(edges[edges[:, 1] == step, 2], minlength=num_nodes)
            for step in asked.tolist()
        ]
        return torch.tensor(np.array(counts), dtype=torch.float32, device=heads.device)[rows]

    return score
