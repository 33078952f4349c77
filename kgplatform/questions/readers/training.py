"""The one trainer: from examples to a run's folder."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from kgplatform.errors import KGPlatformError
from kgplatform.learning import text
from kgplatform.learning.budget import Budget
from kgplatform.learning.descent import Adam
from kgplatform.learning.device import seeded
from kgplatform.learning.loop import Schedule, fit
from kgplatform.learning.runs import Arrays, Point, Run
from kgplatform.progress import log
from kgplatform.questions.familiar import known_words
from kgplatform.questions.readers.answering import evaluate
from kgplatform.questions.readers.base import Reader, Shape
from kgplatform.questions.readers.batch import Batch, Question
from kgplatform.questions.readers.encoder import pattern
from kgplatform.questions.readers.explanations import survey
from kgplatform.questions.readers.nsm import NSM
from kgplatform.questions.readers.saved import READERS, Saved
from kgplatform.questions.readers.teachers import TEACHERS
from kgplatform.retrieval.atlas import Atlas
from kgplatform.store import edges
from kgplatform.store.graph import StoredGraph

SURVEYED = 400  # examples
SET_ASIDE = 0.1  # of the examples, for validation
MOST_SET_ASIDE = 500
TOO_FEW = 300  # With fewer examples, each may be the only one of its kind, and all are learned.
MOST_EPOCHS = 120
FEWEST_STEPS = 150

R = TypeVar("R", bound=Reader)


@dataclass(frozen=True)
class Job:
    model: str
    encoder: str
    teacher: str | None
    seed: int
    device: torch.device


def train(
    graph: StoredGraph,
    questions: Sequence[Question],
    folder: Path,
    job: Job,
    budget: Budget,
    extras: Arrays,
) -> Run:
    """Train a reader within the budget, and save it. `extras` are EmbedKGQA's space."""
    kind = READERS[job.model]
    examples, valid = _split(questions, job.seed)
    relations = graph.vocabulary({sort.relation for sort in edges.count(graph)})
    reads_text = kind.reads_text and graph.has_text
    atlas = Atlas(graph, relations.ids, text=reads_text)
    hops, returns = survey(examples[:SURVEYED], atlas)
    names = torch.from_numpy(text.encode(list(map(text.words, relations.names)), job.encoder))
    shape = Shape(job.encoder, names.shape[1], len(names), kind.hops or hops, returns, reads_text)

    def build(kind: type[R]) -> R:
        reader = kind(shape, extras | kind.collect(examples))
        reader.steps.names.copy_(names)
        return reader.to(job.device)

    def teach(reader: Reader, loss: Callable[[Batch], Tensor], budget: Budget) -> list[Point]:
        learner = _Learner(reader, loss, examples, atlas)
        validate = (lambda: evaluate(reader, valid, atlas)["mrr"]) if valid else None
        rows = torch.arange(len(examples), device=job.device)
        return fit(learner, rows, _schedule(reader, examples), budget, validate)

    with seeded(job.seed, job.device):
        reader = build(kind)
        loss = reader.loss
        if job.teacher and isinstance(reader, NSM):
            log.info("Training the %s teacher.", job.teacher)
            teacher = build(TEACHERS[job.teacher])
            teach(teacher, teacher.loss, budget.part(0.5))
            if budget.interrupted:  # No time is left to teach, but a teacher can answer too.
                reader.load_state_dict(teacher.state_dict(), strict=False)
            loss = partial(teacher.eval().guide, reader)
        log.info("Training on %s questions.", f"{len(examples):,}")
        curve = teach(reader, loss, budget.part(0.9))

    metrics = evaluate(reader, valid, atlas) if valid else {}
    settings = {
        "encoder": job.encoder,
        "shape": asdict(shape),
        "recipe": kind.recipe._asdict(),
        "words": known_words(pattern(each.text, each.mentions) for each in examples),
        "teacher": job.teacher,
        "examples": len(examples),
        "seed": job.seed,
        "device": str(job.device),
        "budget": budget.seconds,
        "interrupted": budget.interrupted,
    }
    run = Run(folder, job.model, settings, metrics, budget.elapsed, "", curve)
    run.save(Saved(reader, relations.ids).parts())
    return run


class _Learner:
    def __init__(
        self,
        model: Reader,
        loss: Callable[[Batch], Tensor],
        examples: Sequence[Question],
        atlas: Atlas,
    ) -> None:
        self.model, self._loss, self._examples, self._atlas = model, loss, examples, atlas
        self._adam = Adam(model, model.recipe.learning_rate)

    def step(self, batch: Tensor, rate: float) -> Tensor:
        questions = [self._examples[row] for row in batch.tolist()]
        loss = self._loss(self.model.train().batch(questions, self._atlas))
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        self._adam.prepare(rate)
        self._adam.step()
        return loss.detach()


def _split(questions: Sequence[Question], seed: int) -> tuple[list[Question], list[Question]]:
    """Shuffled examples to learn from, and those set aside, of which every one counts."""
    shuffled = [questions[n] for n in np.random.default_rng(seed).permutation(len(questions))]
    count = min(int(SET_ASIDE * len(shuffled)), MOST_SET_ASIDE) * (len(shuffled) >= TOO_FEW)
    usable = [q for q in shuffled[count:] if len(q.topics) and len(q.answers)]
    if not usable:
        raise KGPlatformError(
            "No example has both its topic and an answer in this graph. Write answers as their "
            "ids or names, and put a topic that is hard to find in [brackets]."
        )
    if left_out := len(shuffled) - count - len(usable):
        log.warning("Left out %d examples whose topic or answers are not in the graph.", left_out)
    if not count:
        log.info("With under %d examples, none is set aside. `evaluate` can score others.", TOO_FEW)
    return usable, shuffled[:count]


def _schedule(reader: Reader, examples: Sequence[Question]) -> Schedule:
    """It follows from the examples and never from the clock, so a seed repeats."""
    size = min(reader.recipe.batch_size, len(examples))
    patterns = len({pattern(example.text, example.mentions) for example in examples})
    steps = max(reader.recipe.steps, reader.recipe.showings * patterns / size)
    steps = min(steps, max(MOST_EPOCHS * len(examples) / size, FEWEST_STEPS))
    return Schedule(steps * size / len(examples), size, checks=4)
