"""The default reader: scores move from the topic along the relations that the question asks for.

As in TransferNet (Shi et al., 2021), each hop has a distribution over relations, and an entity
scores the probability of the paths that reach it. One of the choices is to stop, so one model
serves questions of any length. It learns from the paths that explain each example's answers, and so
takes no gradient through the graph; and it fetches only what its likely paths touch.
"""

import numpy as np
from torch import Tensor

from kgplatform.learning.runs import Arrays
from kgplatform.learning.triples import Doubles, Mask
from kgplatform.questions.readers.base import Reader, Recipe, Shape
from kgplatform.questions.readers.batch import Batch, Found
from kgplatform.questions.readers.explanations import MOST_HOPS, Explainer
from kgplatform.questions.readers.walks import Walks, gather
from kgplatform.retrieval import pairs
from kgplatform.store.snapshot import Integers

STOP = -1  # the last of the steps, and the padding of a short path
BEAM = 8
NEGLIGIBLE = 1e-3
WIDEST = 2000  # entities from which a path goes on, and to which it goes from each


class PathReader(Reader):
    recipe = Recipe(dim=96, steps=700, batch_size=48, learning_rate=0.004, showings=30)
    hops = MOST_HOPS

    def __init__(self, shape: Shape, extras: Arrays) -> None:
        super().__init__(shape, extras)
        self._explain = Explainer(shape.hops)

    def forward(self, batch: Batch) -> Tensor:
        """[questions, hops, steps]: the log-probability of each step at each hop."""
        return (self.encode(batch).instructions @ self.steps.forward().T).log_softmax(dim=2)

    def loss(self, batch: Batch) -> Tensor:
        explanations, chances = self._explain(batch), self.forward(batch)
        steps = self.tensor(explanations.steps).mT % chances.shape[2]  # [questions, hops, paths]
        return explanations.loss(chances.gather(2, steps).sum(dim=1))

    def answer(self, batch: Batch) -> Found:
        chances = self.forward(batch).exp().double().cpu().numpy()

        def chance(owners: Integers, steps: Integers) -> Doubles:
            return np.asarray(chances[owners[:, None], range(steps.shape[1]), steps].prod(axis=1))

        def choose(owners: Integers, steps: Integers) -> Mask:
            likely = chance(owners, steps)
            return pairs.best(owners, np.full(len(batch), BEAM), -likely) & (likely > NEGLIGIBLE)

        walks, scored = Walks.start(batch), []
        for hop in range(1, self.shape.hops + 1):
            walks = walks.extend(batch, choose, WIDEST)
            so_far = chance(walks.owners, walks.steps)
            ending = chances[walks.owners, hop:, STOP].prod(axis=1)
            scored.append((walks, so_far * ending))
            goes_on = so_far * (1 - ending) > NEGLIGIBLE
            walks = walks._replace(reached=walks.reached[goes_on[pairs.unpack(walks.reached)[0]]])
        return gather(scored)
