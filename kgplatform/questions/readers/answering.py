"""From a reader's scores to ranked answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from kgplatform.progress import bar
from kgplatform.questions.readers.base import Reader
from kgplatform.questions.readers.batch import Found, Question
from kgplatform.questions.readers.evaluation import Ranking, score
from kgplatform.retrieval import pairs
from kgplatform.retrieval.atlas import Atlas
from kgplatform.store.snapshot import Integers

BATCH_SIZE = 96
RUNNERS_UP = 10
FAINTEST = 0.1
NEAR = 0.5  # An answer is believed if it scores this share of the best, and above FAINTEST.


class Answer(NamedTuple):
    node: int
    score: float
    steps: Sequence[int]


def evaluate(reader: Reader, questions: Sequence[Question], atlas: Atlas) -> dict[str, float]:
    rankings = []
    with bar("Answering", len(questions), " questions") as shown:
        for start in range(0, len(questions), BATCH_SIZE):
            chunk = questions[start : start + BATCH_SIZE]
            found = _find(reader, chunk, atlas)
            nodes = pairs.unpack(found.members)[1]
            for order, believed in _ranked(found, len(chunk)):
                rankings.append(Ranking(nodes[order[: believed + RUNNERS_UP]], believed))
            shown.update(len(chunk))
    return score(questions, rankings)


def answer(reader: Reader, question: Question, atlas: Atlas, top: int) -> list[Answer]:
    """The answers that the reader believes, best first."""
    found = _find(reader, [question], atlas)
    [(order, believed)] = _ranked(found, 1)
    best = order[: min(believed, top)].tolist()
    return [Answer(int(found.members[n]), float(found.scores[n]), found.path(n)) for n in best]


@torch.no_grad()
def _find(reader: Reader, questions: Sequence[Question], atlas: Atlas) -> Found:
    return reader.eval().answer(reader.batch(questions, atlas))


def _ranked(found: Found, count: int) -> Iterator[tuple[Integers, int]]:
    """For each question, the positions of its candidates in order, and how many are believed."""
    owners = pairs.unpack(found.members)[0]
    order = np.lexsort([-found.scores, owners])
    for own in np.split(order, np.searchsorted(owners[order], np.arange(1, count))):
        scores = found.scores[own]
        yield own, int((scores >= max(NEAR * scores.max(initial=0), FAINTEST)).sum())
