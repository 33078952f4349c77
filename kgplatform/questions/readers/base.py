"""What a reader is: a loss on a batch of questions, and answers to one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kgplatform.learning.runs import Arrays
from kgplatform.questions.readers.batch import Batch, Found, Question
from kgplatform.questions.readers.encoder import Encoded, QuestionEncoder, StepEncoder, pattern
from kgplatform.retrieval.atlas import Atlas


@dataclass(frozen=True)
class Shape:
    """What training found in the graph and the examples, and a saved reader is built from."""

    encoder: str
    width: int
    """Of the sentence model's vectors."""
    relations: int
    hops: int
    returns: bool
    text: bool


class Recipe(NamedTuple):
    dim: int
    steps: int
    """The fewest updates to make."""
    batch_size: int
    learning_rate: float
    showings: int = 4
    """Of each different pattern, if that takes more updates."""


class Reader(nn.Module, ABC):
    recipe: ClassVar[Recipe]
    reads_text: ClassVar[bool] = False
    hops: ClassVar[int | None] = None
    """None for as many as the examples take."""

    def __init__(self, shape: Shape, extras: Arrays) -> None:
        """`extras` are what it needs besides weights, and are saved beside them."""
        super().__init__()
        self.shape, self.extras = shape, extras
        self.questions = QuestionEncoder(shape.encoder, shape.width, self.recipe.dim, shape.hops)
        self.steps = StepEncoder(shape.relations, shape.width, self.recipe.dim)

    @staticmethod
    def collect(examples: Sequence[Question]) -> Arrays:
        """The extras that it keeps of its examples."""
        return {}

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def answer(self, batch: Batch) -> Found: ...

    def batch(self, questions: Sequence[Question], atlas: Atlas) -> Batch:
        return Batch(questions, atlas, self.shape.returns)

    def encode(self, batch: Batch) -> Encoded:
        encoded: Encoded = self.questions([pattern(q.text, q.mentions) for q in batch.questions])
        return encoded

    @property
    def device(self) -> torch.device:
        return self.steps.own.device

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=self.device)
