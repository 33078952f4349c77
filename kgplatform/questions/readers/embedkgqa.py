"""EmbedKGQA (Saxena et al., 2020): a question is a relation in the graph's ComplEx space.

    score(a) = Re <topic, question, conj(a)> + gamma * match(a)

Every entity is scored, so an answer needs no path, and a missing fact does not hide it. Relation
matching then lifts those that a path of the question's relations does reach, in whatever order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgplatform.learning.runs import Arrays, pack, unpack
from kgplatform.learning.triples import Doubles, Floats, Mask
from kgplatform.questions.readers import segments
from kgplatform.questions.readers.base import Reader, Recipe, Shape
from kgplatform.questions.readers.batch import Batch, Found
from kgplatform.questions.readers.explanations import NONE, Explainer
from kgplatform.questions.readers.walks import Walks, gather
from kgplatform.retrieval import pairs
from kgplatform.retrieval.atlas import Atlas
from kgplatform.store import entities
from kgplatform.store.snapshot import Integers

NEGATIVES = 1024
LISTED = 20  # entities for a question, besides those that relation matching reaches
MATCHED = 200  # entities from which a matching path goes on
LIKELY = -2.0  # the least logit of a relation that matching follows


class Space(NamedTuple):
    """A graph's entities in its ComplEx space: real and imaginary parts in turn."""

    ids: list[str]
    vectors: Floats

    def arrays(self) -> Arrays:
        return {"ids": pack(self.ids), "vectors": self.vectors}


@dataclass(frozen=True, eq=False)
class Numbering:
    """Between the rows of a space and the nodes that its entities are now."""

    nodes: Integers  # sorted
    rows: Integers

    def find(self, members: Integers) -> tuple[Mask, Integers, Integers]:
        """Which members have a vector, and for those their questions and their positions here."""
        owners, nodes = pairs.unpack(members)
        known = pairs.among(nodes, self.nodes)
        return known, owners[known], np.searchsorted(self.nodes, nodes[known])


class EmbedKGQA(Reader):
    recipe = Recipe(dim=64, steps=900, batch_size=48, learning_rate=0.004)
    vectors: Tensor

    def __init__(self, shape: Shape, extras: Arrays) -> None:
        super().__init__(shape, extras)
        vectors = torch.tensor(extras["vectors"])
        self.register_buffer("vectors", vectors / vectors.norm(dim=1).median(), persistent=False)
        dim, width = self.recipe.dim, vectors.shape[1]
        self.project = nn.Sequential(nn.Linear(dim, 256), nn.ReLU(), nn.Linear(256, 2 * width))
        self.wanted = nn.Linear(dim, dim)
        self.gamma = nn.Parameter(torch.tensor(1.0))
        self._explain = Explainer(shape.hops)
        self._number = lru_cache(1)(self._numbering)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Where the answers should lie in the space, and [questions, steps] relation logits."""
        encoded, numbering = self.encode(batch), self._number(batch.atlas)
        question = encoded.summary + encoded.instructions.sum(dim=1)
        _, owners, places = numbering.find(batch.topics)
        topics = self.vectors[numbering.rows[places]]
        heads = segments.total(topics, self.tensor(owners), len(batch))
        # The offset says what kind of thing is asked for, which holds whatever the topic.
        relation, offset = self.project(question).chunk(2, dim=1)
        product = _complex(heads) * _complex(10 * relation)
        query = torch.view_as_real(product).flatten(1) + offset
        return query, self.wanted(question) @ self.steps()[:-1].T - 3

    def loss(self, batch: Batch) -> Tensor:
        query, logits = self.forward(batch)
        numbering, matched = self._number(batch.atlas), self._match(batch, logits)
        _, owners, answers = numbering.find(batch.answers)
        known, matched_owners, places = numbering.find(matched.members)
        drawn = torch.randint(len(numbering.nodes), (NEGATIVES,)).numpy()
        columns = pairs.distinct(np.concatenate([answers, places, drawn]))

        scores = query @ self.vectors[numbering.rows[columns]].T  # [questions, columns]
        wanted, match = torch.zeros_like(scores), torch.zeros_like(scores)
        wanted[owners, np.searchsorted(columns, answers)] = 1
        match[matched_owners, np.searchsorted(columns, places)] = self.tensor(matched.scores[known])
        wanted /= wanted.sum(dim=1, keepdim=True).clamp(min=1)
        # The space must do well alone too, for the questions whose facts are missing.
        alone, joined = scores.log_softmax(1), (scores + 10 * self.gamma * match).log_softmax(1)
        return self._relation_loss(batch, logits) - (wanted * (alone + joined)).sum() / len(batch)

    def answer(self, batch: Batch) -> Found:
        query, logits = self.forward(batch)
        numbering, matched = self._number(batch.atlas), self._match(batch, logits)
        scores = query @ self.vectors[numbering.rows].T  # [questions, entities]
        known, owners, places = numbering.find(matched.members)
        scores[owners, places] += 10 * self.gamma * self.tensor(matched.scores[known])
        if not batch.returns:
            scores[numbering.find(batch.topics)[1:]] = -torch.inf
        best = scores.topk(min(LISTED, scores.shape[1]))
        listed = pairs.of_sets(list(numbering.nodes[best.indices.cpu().numpy()]))
        members = pairs.distinct(np.append(listed, matched.members[known]))
        members = members[batch.allows(members)]
        _, owners, places = numbering.find(members)
        # An entity that a matching path reaches is as sure as the path, in the space's order.
        chances = (scores[owners, places] - scores.logsumexp(dim=1)[owners]).exp().cpu().numpy()

        def path(position: int) -> Sequence[int]:
            [reached] = np.nonzero(matched.members == members[position])
            return matched.path(reached[0]) if len(reached) else ()

        return Found(members, chances, path)

    def _match(self, batch: Batch, relation_logits: Tensor) -> Found:
        """A path matches by how likely its set of relations is, against the likeliest set."""
        logits = relation_logits.detach().double().cpu().numpy()
        ceiling = np.sort(logits)[:, -self.shape.hops :].clip(min=0).sum(axis=1)

        def match(owners: Integers, steps: Integers) -> Doubles:
            ordered = np.sort(steps)
            counted = np.diff(ordered, prepend=-1) > 0
            total = (logits[owners[:, None], ordered] * counted).sum(axis=1) - ceiling[owners]
            return np.asarray(np.exp(total) * 0.5 ** (~counted).sum(axis=1))

        def choose(owners: Integers, steps: Integers) -> Mask:
            room = np.full(len(batch), 8)
            is_likely = logits[owners, steps[:, -1]] > LIKELY
            return is_likely & pairs.best(owners, room, ~is_likely, -match(owners, steps))

        walks, scored = Walks.start(batch), []
        for _ in range(self.shape.hops):
            walks = walks.extend(batch, choose, MATCHED)
            scored.append((walks, match(walks.owners, walks.steps)))
        found = gather(scored)
        return found._replace(scores=found.scores.astype(np.float32))

    def _relation_loss(self, batch: Batch, logits: Tensor) -> Tensor:
        """The marginal likelihood of the sets of relations that explain each example."""
        steps, weights, fit = map(self.tensor, self._explain(batch))
        ordered = steps.sort(dim=2).values  # [questions, paths, hops]
        counted = ordered.diff(dim=2, prepend=torch.full_like(ordered[..., :1], NONE)) > 0
        chosen = logits.gather(1, ordered.clamp(min=0).flatten(1)).view_as(ordered)
        sets = (chosen * counted).sum(dim=2) - softplus(logits).sum(dim=1, keepdim=True)
        return -(fit.float() * (sets + weights.float().clamp(min=1e-30).log()).logsumexp(1)).mean()

    def _numbering(self, atlas: Atlas) -> Numbering:
        nodes = entities.find(atlas.graph, unpack(self.extras["ids"]))
        order = np.argsort(nodes)
        order = order[nodes[order] != entities.ABSENT]
        return Numbering(nodes[order], order)


def _complex(vectors: Tensor) -> Tensor:
    return torch.view_as_complex(vectors.unflatten(1, (-1, 2)).contiguous())
