"""The one training loop: batches, a decaying rate, a time budget and a learning curve."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from kgplatform.errors import KGPlatformError
from kgplatform.learning.budget import Budget
from kgplatform.learning.runs import Point
from kgplatform.progress import bar

DECAY = 0.6  # The rate falls to zero over this last share of training.


class Learner(Protocol):
    """A model with its loss and its optimiser."""

    @property
    def model(self) -> nn.Module: ...

    def step(self, batch: Tensor, rate: float) -> Tensor:
        """Learn from a batch at `rate` times the full learning rate. Returns the mean loss."""


@dataclass(frozen=True)
class Schedule:
    epochs: float
    batch_size: int
    checks: int = 6
    """How many points the learning curve has."""


def fit(
    learner: Learner,
    examples: Tensor,
    schedule: Schedule,
    budget: Budget,
    validate: Callable[[], float] | None = None,
) -> list[Point]:
    """Train on the rows of `examples`, and leave the model as it was at its best check.

    Progress is the share of the steps or of the budget that has gone, whichever is greater. With
    time to spare a seed repeats exactly; without, the rate still decays to zero by the deadline.
    """
    batch_size = min(schedule.batch_size, len(examples))
    steps = math.ceil(schedule.epochs * len(examples) / batch_size)
    curve: list[Point] = []
    best, best_state = -math.inf, None
    losses, checked, progress = torch.zeros((), device=examples.device), 0, 0.0
    with bar("Training", steps * batch_size, " examples") as shown:
        for step, batch in enumerate(_batches(examples, batch_size), start=1):
            losses += learner.step(batch, min(1.0, (1 - progress) / DECAY))
            shown.update(batch_size)
            progress = max(step / steps, budget.used)
            # An early check is placed by steps alone, or a slow start would move it.
            due = (progress if progress > 1 - DECAY else step / steps) * schedule.checks
            if due < len(curve) + 1 and progress < 1:
                continue
            loss = losses.item() / (step - checked)
            if not math.isfinite(loss):
                raise KGPlatformError("Training diverged. Try another --seed or --model.")
            losses, checked = torch.zeros_like(losses), step
            score = validate() if validate else None
            curve.append(
                Point(
                    epoch=step * batch_size / len(examples),
                    seconds=budget.elapsed,
                    loss=loss,
                    mrr=score,
                )
            )
            if progress >= 1:
                break
            if score is not None and score > best:
                best = score
                best_state = {
                    name: part.clone() for name, part in learner.model.state_dict().items()
                }
    if best_state and score is not None and best > score:
        learner.model.load_state_dict(best_state)
    return curve


def _batches(examples: Tensor, size: int) -> Iterator[Tensor]:
    """Shuffled batches without end, all of one size so that a GPU can replay its step."""
    while True:
        order = torch.randperm(len(examples), device=examples.device)
        yield from examples[order[: len(order) // size * size]].split(size)
