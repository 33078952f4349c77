"""Questions as every reader takes them, and answers as every reader gives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgplatform.learning.triples import Doubles, Mask
from kgplatform.retrieval import pairs
from kgplatform.retrieval.atlas import Atlas
from kgplatform.store.snapshot import Integers


@dataclass(frozen=True, eq=False)
class Question:
    text: str
    topics: Integers
    """The nodes that it is about."""
    mentions: tuple[str, ...]
    """The words that name them."""
    answers: Integers
    """The nodes that answer it, where that is known."""
    num_answers: int = 0
    """How many answers were given, be they in the graph or not."""


@dataclass(frozen=True, eq=False)
class Batch:
    """A *member* is a node in one question's view, packed with that question's position."""

    questions: Sequence[Question]
    atlas: Atlas
    returns: bool
    """Whether a walk may come back to the topic that it started from."""

    def __len__(self) -> int:
        return len(self.questions)

    @cached_property
    def topics(self) -> Integers:
        return pairs.of_sets([question.topics for question in self.questions])

    @cached_property
    def answers(self) -> Integers:
        return pairs.of_sets([question.answers for question in self.questions])

    def allows(self, members: Integers) -> Mask:
        """Which members a walk may arrive at."""
        return np.ones(len(members), bool) if self.returns else ~pairs.among(members, self.topics)


class Found(NamedTuple):
    """Candidate answers to a batch."""

    members: Integers
    scores: Doubles
    """From 0 to 1."""
    path: Callable[[int], Sequence[int]]
    """The steps from a topic to the candidate at a position, or none if they are not known."""
