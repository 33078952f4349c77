"""Matching a graph's entities with another's."""

from typing import Any

from kgplatform.api.handle import Handle
from kgplatform.api.models import Request, Trained
from kgplatform.learning.runs import Run


class AlignmentMethods(Handle):
    def _train_aligner(self, request: Request) -> Trained:
        raise NotImplementedError

    def _evaluate_aligner(self, request: Request, run: Run | None) -> dict[str, Any]:
        raise NotImplementedError
