"""One graph, and all that can be done with it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgplatform.api import models
from kgplatform.api.alignment import AlignmentMethods
from kgplatform.api.contents import ContentsMethods
from kgplatform.api.generation import GenerationMethods
from kgplatform.api.links import LinkMethods
from kgplatform.api.models import Request, Trained
from kgplatform.api.questions import QuestionMethods
from kgplatform.api.readers import ReaderMethods
from kgplatform.api.retrieval import RetrievalMethods
from kgplatform.learning.runs import Run
from kgplatform.store.snapshot import Snapshot

Examples = str | Path | Sequence[str | Path]


class Graph(
    ContentsMethods,
    LinkMethods,
    QuestionMethods,
    ReaderMethods,
    AlignmentMethods,
    GenerationMethods,
    RetrievalMethods,
):
    """A named graph in Neo4j. An entity or a relation may be given by its id or its name."""

    def train(
        self,
        model: str = "links",
        *,
        examples: Examples = (),
        budget: float | str | None = None,
        seed: int = 0,
        device: str | None = None,
        **options: Any,
    ) -> Trained:
        """Train a model within `budget`: seconds, or text such as `90s` or `10m`.

        The model's name says which task it serves. `options` are that task's fields of `Request`.
        """
        request = Request(model, models.seconds(budget), seed, device, _paths(examples), **options)
        trainers = {
            "links": self._train_links,
            "questions": self._train_reader,
            "alignment": self._train_aligner,
            "generation": self._train_writer,
        }
        return trainers[request.checked_task()](request)

    def evaluate(
        self,
        model: str | None = None,
        *,
        run: str | Path | None = None,
        examples: Examples = (),
        device: str | None = None,
        snapshot: Snapshot | str | Path | None = None,
        other: str | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Score a model: of links on held-out facts, and of any other task on `examples`.

        The model `untrained` is what `ask` uses before any reader is trained.
        """
        trained: Run | None
        if run:
            trained = models.named(self._home, self._connection, run, model)
        elif model == "untrained":
            trained, model = None, "questions"
        else:
            by_example = ["questions", "alignment", "generation"]
            tasks = ["alignment"] if other else by_example if examples else ["links"]
            trained = models.newest(self._home, self._open(), model, *tasks)
            model = model or tasks[0]
        request = Request(
            trained.model if trained else str(model),
            device=device,
            examples=_paths(examples),
            snapshot=snapshot,
            other=other,
            **options,
        )
        evaluators = {
            "links": self._evaluate_links,
            "questions": self._evaluate_reader,
            "alignment": self._evaluate_aligner,
            "generation": self._evaluate_writer,
        }
        return evaluators[request.checked_task()](request, trained)


def _paths(examples: Examples) -> tuple[Path, ...]:
    return tuple(map(Path, [examples] if isinstance(examples, str | Path) else examples))
