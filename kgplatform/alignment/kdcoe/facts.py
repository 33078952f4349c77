"""TransE for each graph, and a linear map M from the left graph's space to the right's.

loss = Σ over facts of -log softmax(-‖h + r - t‖²) + pull · Σ over pairs of ‖M e - e'‖²
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from kgplatform.alignment.problem import Problem
from kgplatform.alignment.similarity import Dense, unit
from kgplatform.learning.descent import Adam
from kgplatform.learning.runs import Arrays

DIM = 96
NEGATIVES = 64
PAIRS = 2048  # matched pairs in each batch
SHARPNESS = 8.0
PULL = 5.0
LEARNING_RATE = 0.02


class Translations(nn.Module):
    """One table holds both graphs: the right's entities and relations follow the left's."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        left, right = problem.left.snapshot, problem.right.snapshot
        self.offsets = np.array([left.num_nodes, len(left.relations), left.num_nodes])
        self.facts = np.concatenate([left.facts, right.facts + self.offsets])
        self.entities = nn.Parameter(torch.randn(sum(problem.shape), DIM) / DIM**0.5)
        self.relations = nn.Parameter(torch.zeros(len(left.relations) + len(right.relations), DIM))
        self.map = nn.Parameter(torch.eye(DIM))

    def arrays(self) -> Arrays:
        """Everything in the right graph's space. The map is linear, so h + r carries over."""
        entities, relations, map = (
            part.detach().cpu().numpy() for part in (self.entities, self.relations, self.map)
        )
        entities = unit(entities)
        return {
            "left": entities[: self.offsets[0]] @ map,
            "relations": relations[: self.offsets[1]] @ map,
            "right": entities[self.offsets[0] :],
        }

    def view(self, problem: Problem) -> Dense:
        """An entity that has no facts is like nothing."""
        arrays = self.arrays()
        return Dense(
            unit(arrays["left"]) * problem.left.has_facts[:, None],
            arrays["right"] * problem.right.has_facts[:, None],
        )


class FactLearner:
    """Its examples are the model's `facts`. Each batch takes a sample of `pairs` along."""

    def __init__(self, model: Translations) -> None:
        self.model = model
        self.pairs = torch.empty(0, 2)
        self._adam = Adam(model, LEARNING_RATE)

    def step(self, batch: Tensor, rate: float) -> Tensor:
        self._adam.prepare(rate)
        model, device, offset = self.model, batch.device, int(self.model.offsets[0])
        pairs = self.pairs[torch.randperm(len(self.pairs), device=device)[:PAIRS]]
        drawn = torch.randint(len(model.entities), (NEGATIVES,), device=device)
        wanted = [batch[:, 0], batch[:, 2], drawn, pairs[:, 0], pairs[:, 1] + offset]
        vectors = normalize(model.entities.index_select(0, torch.cat(wanted)))
        heads, tails, others, lefts, rights = vectors.split([len(part) for part in wanted])
        relations = model.relations.index_select(0, batch[:, 1])

        # Entities have length 1, so the nearest to a point is the one with the greatest product.
        points, answers = (
            torch.cat([heads + relations, tails - relations]),
            torch.cat([tails, heads]),
        )
        right = SHARPNESS * (points * answers).sum(dim=1, keepdim=True)
        wrong = points @ (SHARPNESS * others.T)
        # A fact's negatives come from its own graph, or the two would be driven apart.
        is_foreign = (batch[:, :1] < offset).repeat(2, 1) != (drawn < offset)
        scores = torch.cat([right, wrong.masked_fill(is_foreign, -torch.inf)], dim=1)
        gaps = (lefts @ model.map - rights).square().sum(dim=1)
        loss: Tensor = -scores.log_softmax(dim=1)[:, 0].mean() + PULL * gaps.mean()
        loss.backward()
        self._adam.step()
        return loss.detach()
