"""How the R-GCN learns: it encodes a sample of the graph, and is scored as any embedding is."""

import torch
from torch import Tensor

from kgplatform.learning.descent import Adam
from kgplatform.learning.device import Replayed
from kgplatform.links.embedding import Embedding
from kgplatform.links.gnn.ragged import find
from kgplatform.links.gnn.rgcn import RGCN
from kgplatform.links.learner import Recipe, SampledSoftmax, queries

NEIGHBOURS = 2  # that each entity hears from in a training step


class RGCNLearner:
    def __init__(self, start: Embedding, facts: Tensor, recipe: Recipe) -> None:
        """The vectors of `start` become the encoder's input."""
        self.model = RGCN(start.entities, start.steps, recipe.layers).to(start.device)
        self._scoring, self._part_size = start.scoring, recipe.negatives
        edges = _both_ways(facts)
        self._edges = edges[edges[:, 2].argsort(stable=True)]
        _, degrees = self._edges[:, 2].unique_consecutive(return_counts=True)
        self._starts = (degrees.cumsum(0) - degrees).repeat_interleave(NEIGHBOURS)
        self._degrees = degrees.repeat_interleave(NEIGHBOURS)
        self._objective = SampledSoftmax(facts, len(start.entities), recipe)
        self._adam = Adam(self.model, recipe.learning_rate)
        self._replayed = Replayed(self._learn)

    def step(self, batch: Tensor, rate: float) -> Tensor:
        self._adam.prepare(rate)
        return self._replayed(batch)

    @torch.no_grad()
    def embedding(self) -> Embedding:
        """The entities as the whole graph encodes them."""
        entities = self._encode(self._edges, torch.ones_like(self._edges[:, 0], dtype=torch.bool))
        return Embedding(self._scoring, entities, self.model.steps.clone())

    def context(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """A few of the edges into each entity, and which may be seen: those not from `batch`."""
        edges = self._edges[self._starts + torch.randint_like(self._starts, 2**31) % self._degrees]
        _, scored = find(self._keys(_both_ways(batch)).sort().values, self._keys(edges))
        return edges, ~scored

    def _learn(self, batch: Tensor) -> Tensor:
        entities = self._encode(*self.context(batch))
        decoder = Embedding(self._scoring, entities.detach(), self.model.steps.detach())
        entity_slope, step_slope = map(torch.zeros_like, (decoder.entities, decoder.steps))
        losses = []
        # Steps are few. With one draw of negatives each, most entities would seldom be drawn.
        for part in batch.split(self._part_size):
            slopes = self._objective(decoder, part)
            entity_slope.index_add_(0, slopes.ends, slopes.end_slope)
            entity_slope.index_add_(0, slopes.negatives, slopes.negative_slope)
            step_slope += slopes.step_slope
            losses.append(slopes.loss)
        entities.backward(entity_slope)
        self.model.steps.grad = step_slope
        self._adam.step()
        return torch.stack(losses).mean()

    def _encode(self, edges: Tensor, visible: Tensor) -> Tensor:
        entities: Tensor = self.model(edges[:, ::2].T.contiguous(), edges[:, 1], visible)
        return entities

    def _keys(self, edges: Tensor) -> Tensor:
        heads, steps, tails = edges.unbind(dim=1)
        return (heads * len(self.model.steps) + steps) * len(self.model.entities) + tails


def _both_ways(facts: Tensor) -> Tensor:
    heads, steps = queries(facts)
    return torch.stack([heads, steps, heads.roll(len(facts))], dim=1)
