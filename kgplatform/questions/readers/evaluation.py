"""The one evaluator, for trained readers and for answering with no training. Needs no torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgplatform.questions.readers.batch import Question
from kgplatform.store.snapshot import Integers

PROTOCOL = (
    "Every question counts. Hits@1 is the share whose first answer is right. Precision, recall and "
    "F1 are means over questions, of the answers that would be shown."
)


class Ranking(NamedTuple):
    nodes: Integers
    """Best first."""
    believed: int
    """How many of them are given as the answer."""


def score(questions: Sequence[Question], rankings: Sequence[Ranking]) -> dict[str, float]:
    rows = []
    for question, (nodes, believed) in zip(questions, rankings, strict=True):
        answers = set(question.answers.tolist())
        ranks = [rank for rank, node in enumerate(nodes.tolist(), 1) if node in answers]
        right = sum(rank <= believed for rank in ranks)
        precision, recall = right / max(believed, 1), min(right / max(question.num_answers, 1), 1)
        f1 = 2 * precision * recall / (precision + recall) if right else 0
        reciprocal = 1 / ranks[0] if ranks else 0
        rows.append((reciprocal == 1, reciprocal, precision, recall, f1, believed > 0))
    names = ("hits_at_1", "mrr", "precision", "recall", "f1", "answered")
    means = np.mean(rows, axis=0).tolist()
    return {"questions": len(questions), **dict(zip(names, means, strict=True))}
