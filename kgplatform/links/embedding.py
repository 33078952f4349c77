"""A vector for each entity and each step, scored by one of the models."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from kgplatform.learning.runs import Arrays
from kgplatform.learning.triples import Mask, both_ways
from kgplatform.links.models.base import Scoring, crossed, paired
from kgplatform.store.snapshot import Integers


class Embedding(nn.Module):
    entities: Tensor  # [num_nodes, dim]
    steps: Tensor  # [2 * relations, dim * relation_width]

    def __init__(self, scoring: Scoring, entities: Tensor, steps: Tensor) -> None:
        super().__init__()
        self.scoring = scoring
        # Buffers, not parameters: gradients are taken for the rows in a batch, never for a table.
        self.register_buffer("entities", entities)
        self.register_buffer("steps", steps)

    @classmethod
    def random(cls, scoring: Scoring, num_nodes: int, num_relations: int, dim: int) -> Self:
        entities = torch.randn(num_nodes, dim) * scoring.entity_scale
        steps = torch.randn(2 * num_relations, int(dim * scoring.relation_width))
        return cls(scoring, entities, steps * scoring.relation_scale)

    @property
    def device(self) -> torch.device:
        return self.entities.device

    @property
    def num_steps(self) -> int:
        return len(self.steps)

    def relations(self, steps: Tensor, periods: Tensor | None = None) -> Tensor:
        return self.steps[steps]

    def forward(
        self,
        heads: Tensor,
        steps: Tensor,
        tails: Tensor | None = None,
        periods: Tensor | None = None,
    ) -> Tensor:
        """[queries, tails]: every query's score for each of `tails`, or for each entity."""
        query = self.scoring.query(self.entities[heads], self.relations(steps, periods))
        return self.scoring.match(
            query, self.entities if tails is None else self.entities[tails], crossed
        )

    def score_edges(self, edges: Tensor) -> Tensor:
        """[edges]: the score of each (head, step, tail) row, in its period if it has one."""
        scores = []
        for chunk in edges.split(2048):  # small enough to stay in the processor's cache
            heads, steps, tails, *periods = chunk.T
            query = self.scoring.query(self.entities[heads], self.relations(steps, *periods))
            scores.append(self.scoring.match(query, self.entities[tails], paired)[:, 0])
        return torch.cat(scores)

    def score_facts(self, facts: Integers) -> Tensor:
        """[facts]: the mean of each one's scores from its two ends."""
        edges = torch.from_numpy(both_ways(facts)).to(self.device)
        return self.score_edges(edges).view(2, -1).mean(dim=0)

    def place(self, is_new: Mask, facts: Integers) -> None:
        """Put each new entity where its older neighbours would look for it, at a usual length."""
        edges = both_ways(facts[is_new[facts[:, ::2]].any(axis=1), :3])
        heads, steps, tails = torch.from_numpy(edges[~is_new[edges[:, 0]]]).to(self.device).T
        if not len(heads):
            return
        points = self.scoring.query(self.entities[heads], self.relations(steps))[
            :, : self.entities.shape[1]
        ]
        sums = torch.zeros_like(self.entities).index_add_(0, tails, points)
        new = torch.from_numpy(is_new).to(self.device)
        self.entities[new] = normalize(sums[new]) * self.entities[~new].norm(dim=1).median()

    def arrays(self) -> Arrays:
        return {name: table.cpu().numpy() for name, table in self.state_dict().items()}
