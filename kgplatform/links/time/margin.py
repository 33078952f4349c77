"""HyTE's loss (Dasgupta et al., 2018): a fact must beat each of its negatives by a margin.

*Time-blind* negatives swap the head or the tail for an entity that makes no fact at any time.
*Time-dependent* negatives add the fact itself, in bins in which it does not hold.
"""

import torch
from torch import Tensor

from kgplatform.links.embedding import Embedding
from kgplatform.links.learner import KnownAnswers, Negatives, Recipe, Slopes, queries
from kgplatform.links.models.base import crossed, paired
from kgplatform.links.time.embedding import DatedEmbedding


class MarginLoss:
    def __init__(self, model: DatedEmbedding, facts: Tensor, recipe: Recipe) -> None:
        self._recipe, self._shape = recipe, (len(model.entities), model.num_steps)
        self._negatives = Negatives(facts, len(model.entities), recipe.negatives)
        self._known = KnownAnswers(facts, len(model.entities))
        # A triple may hold several times. No bin from its first to its last is a negative.
        self._triples, owners = self._keys(facts).unique(return_inverse=True)
        self._first, self._last = (
            torch.zeros_like(self._triples).scatter_reduce(0, owners, bins, how, include_self=False)
            for bins, how in zip(model.span(facts[:, 3]), ("amin", "amax"), strict=True)
        )

    def __call__(self, model: Embedding, facts: Tensor) -> Slopes:
        assert isinstance(model, DatedEmbedding)
        scoring, (ends, steps) = model.scoring, queries(facts)
        negatives, _ = self._negatives.draw()
        end_vectors = model.entities.index_select(0, ends).requires_grad_()
        negative_vectors = model.entities.index_select(0, negatives).requires_grad_()
        table, answers = model.steps.detach().requires_grad_(), end_vectors.roll(len(facts), 0)

        bins = model.draw_bins(facts[:, 3].repeat(2), undated=0)
        query = scoring.query(end_vectors, model.in_bins(table, steps, bins))
        right = scoring.match(query, answers, paired)  # [queries, 1]
        wrong = scoring.match(query, negative_vectors, crossed)  # [queries, negatives]
        shortfalls = (self._recipe.margin - right + wrong).relu()
        shortfalls = shortfalls.masked_fill(self._known.among(ends, steps, negatives), 0)
        # The mean is over the negatives that fall short, so the easy ones do not dilute it.
        loss = shortfalls.sum(dim=1) / (shortfalls > 0).sum(dim=1).clamp(min=1)

        if self._recipe.time_negatives:
            others = torch.randint_like(bins, model.num_bins)
            triples = torch.searchsorted(self._triples, self._keys(facts)).repeat(2)
            outside = (others < self._first[triples]) | (others > self._last[triples])
            query = scoring.query(end_vectors, model.in_bins(table, steps, others))
            shortfall = (self._recipe.margin - right + scoring.match(query, answers, paired)).relu()
            loss = loss + self._recipe.time_negatives * shortfall[:, 0] * (outside & (bins >= 0))

        slopes = torch.autograd.grad(loss.sum(), [end_vectors, negative_vectors, table])
        return Slopes(loss.detach().mean(), ends, slopes[0], negatives, *slopes[1:])

    def _keys(self, facts: Tensor) -> Tensor:
        num_nodes, num_steps = self._shape
        return (facts[:, 0] * num_steps + facts[:, 1]) * num_nodes + facts[:, 2]
