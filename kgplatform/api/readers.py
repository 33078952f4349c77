"""Training and scoring the readers that answer questions."""

from typing import Any

from kgplatform.api.handle import Handle
from kgplatform.api.models import Request, Trained
from kgplatform.learning.runs import Run


class ReaderMethods(Handle):
    def _train_reader(self, request: Request) -> Trained:
        raise NotImplementedError

    def _evaluate_reader(self, request: Request, run: Run | None) -> dict[str, Any]:
        raise NotImplementedError
