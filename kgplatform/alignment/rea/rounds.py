"""The encoder learns from the trusted pairs, the detector judges the rest, and the trusted grow."""

import numpy as np
import torch

from kgplatform.alignment import weighing
from kgplatform.alignment.problem import Outcome, Problem, Settings
from kgplatform.alignment.propagation import Links, corroborated
from kgplatform.alignment.rea.detector import Detector, Game
from kgplatform.alignment.rea.encoder import Encoder, MarginLearner
from kgplatform.alignment.similarity import Dense
from kgplatform.errors import KGPlatformError
from kgplatform.learning import loop
from kgplatform.learning.budget import Budget
from kgplatform.learning.runs import Point

ROUNDS = 4
STEPS, BATCH = 40, 1024  # of the encoder, in a round
GAME_STEPS, GAME_BATCH = 200, 128
JOINS = 0.7  # the trust at which a seed joins those that the encoder learns from
SHORTLIST = 30


def fit(problem: Problem, settings: Settings) -> Outcome:
    seeds, held_out, device = problem.seeds, settings.held_out, settings.device
    sure = problem.trusted
    if (sure & held_out).sum() < held_out.sum() / 2:  # too few are marked to start from
        sure = sure | corroborated(Links(problem.left), Links(problem.right), seeds)
    if not ((sure & held_out).any() and (sure & ~held_out).any()):
        raise KGPlatformError(
            "rea has too few seeds that are marked as trusted, or that bear each other out. "
            "Give more, or use the default model."
        )
    encoder = Encoder(problem).to(device)
    numbers = np.concatenate([seeds, problem.accepted]) + np.array([0, encoder.offset])
    pairs = torch.from_numpy(numbers).to(device)
    real = pairs[np.flatnonzero(sure & held_out)]
    trust, joined = sure.astype(float), sure & ~held_out
    curve: list[Point] = []
    for number in range(ROUNDS):
        budget = settings.budget.part(1 / (ROUNDS - number))
        weights = np.concatenate([trust * joined, np.ones(len(problem.accepted))])
        learner = MarginLearner(encoder, pairs, torch.from_numpy(weights).float().to(device))
        rows = torch.from_numpy(np.flatnonzero(weights)).to(device)
        curve += loop.fit(learner, rows, _steps(STEPS, BATCH, rows), budget.part(0.9))

        with torch.no_grad():
            vectors = encoder(torch.arange(encoder.size, device=device))
        detector = Detector(vectors, encoder.offset).to(device)
        # The game takes a moment, and a detector cut short would doubt at random.
        loop.fit(Game(detector), real, _steps(GAME_STEPS, GAME_BATCH, real), Budget())
        # A pair that the encoder has learnt looks right whether it is or not, so it keeps its trust.
        is_open = ~(joined | sure)
        trust[is_open] = detector.trust(pairs[np.flatnonzero(is_open)]).cpu().numpy()
        joining = is_open & ~held_out & (trust >= JOINS)
        joined |= joining
        if not settings.budget.left:
            break

    flat = vectors.flatten(1).cpu().numpy()
    view = Dense(flat[: encoder.offset], flat[encoder.offset :])
    shortlist, examples = view.shortlist(SHORTLIST), seeds[sure & held_out]
    scored, weight = weighing.judge(
        lambda found: {"encoder": view.of(found)}, shortlist, examples, len(problem.right)
    )
    return Outcome(scored, scored, trust, curve, weight)


def _steps(count: int, batch_size: int, examples: torch.Tensor) -> loop.Schedule:
    return loop.Schedule(count * min(batch_size / len(examples), 1), batch_size, checks=1)
