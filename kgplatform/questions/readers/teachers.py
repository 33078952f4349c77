"""NSM's teachers (He et al., 2021), which find the entities on the way from topic to answer.

A teacher reasons forwards from the topics and backwards from the answers, and is rewarded where the
two agree. Their mean at each hop then supervises the student, which only ever reasons forwards.
"""

from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from kgplatform.learning.runs import Arrays
from kgplatform.questions.readers.base import Shape
from kgplatform.questions.readers.batch import Batch
from kgplatform.questions.readers.nsm import NSM, Reasoning, State, Trace
from kgplatform.questions.readers.subgraphs import Subgraphs

BACKWARD = 0.1  # the weight of arriving back at the topic
AGREEMENT = 0.1
GUIDANCE = 0.2  # the weight, for the student, of the teacher's distributions


class Teacher(NSM):
    def __init__(self, shape: Shape, extras: Arrays) -> None:
        super().__init__(shape, extras)
        self.returning = Reasoning(self.recipe.dim, shape.hops)

    @abstractmethod
    def turn(self, graphs: Subgraphs, ahead: Trace) -> State:
        """Where backward reasoning starts."""

    def loss(self, batch: Batch) -> Tensor:
        ahead, back = self._both_ways(self.retrieve(batch))
        disagreement = sum(_jensen_shannon(*pair) for pair in _intermediate(ahead, back))
        return (
            ahead.verdict.loss(batch.answers)
            + BACKWARD * back.verdict.loss(batch.topics)
            + AGREEMENT * disagreement / len(batch)
        )

    def guide(self, student: NSM, batch: Batch) -> Tensor:
        """The student's loss: on the answers, and on this teacher's intermediate distributions."""
        graphs = self.retrieve(batch)
        with torch.no_grad():
            targets = [(p + q) / 2 for p, q in _intermediate(*self._both_ways(graphs))]
        trace = student.forward(graphs, student.instruct(batch))
        # The student cannot reach all that backward reasoning does, and is not asked to.
        straying = sum(
            _divergence(target[state.nodes], state.chances[state.nodes])
            for target, state in zip(targets, trace.states[1:-1], strict=True)
        )
        return trace.verdict.loss(batch.answers) + GUIDANCE * straying / len(batch)

    def _both_ways(self, graphs: Subgraphs) -> tuple[Trace, Trace]:
        instructions = self.instruct(graphs.batch)
        ahead = self.forward(graphs, instructions)
        start = self.turn(graphs, ahead)
        return ahead, self.returning(graphs, self.steps(), instructions[::-1], start, True)


class Parallel(Teacher):
    """Two separate networks, of which the second starts afresh from the answers."""

    def turn(self, graphs: Subgraphs, ahead: Trace) -> State:
        return self.returning.start(graphs, self.steps(), graphs.mark(graphs.batch.answers))


class Hybrid(Teacher):
    """One cycle: backward reasoning starts from the entities and the distribution that end it."""

    def turn(self, graphs: Subgraphs, ahead: Trace) -> State:
        return ahead.states[-1]


TEACHERS: dict[str, type[Teacher]] = {"parallel": Parallel, "hybrid": Hybrid}


def _intermediate(ahead: Trace, back: Trace) -> Sequence[tuple[Tensor, Tensor]]:
    """Forwards after k hops, beside backwards with k hops left."""
    states = zip(ahead.states[1:-1], back.states[-2:0:-1], strict=True)
    return [(one.chances, other.chances) for one, other in states]


def _divergence(p: Tensor, q: Tensor) -> Tensor:
    return (p * ((p + 1e-8).log() - (q + 1e-8).log())).sum()


def _jensen_shannon(p: Tensor, q: Tensor) -> Tensor:
    return (_divergence(p, (p + q) / 2) + _divergence(q, (p + q) / 2)) / 2
