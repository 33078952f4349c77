"""The encoder learns from the trusted pairs, the detector judges the rest, and the trusted grow.

They grow by the seeds that the detector believes and, beyond the paper, by the encoder's own best
matches, each trusted as far as its share after balancing.
"""

import numpy as np
import torch
from torch import Tensor

from kgplatform.alignment import matching, weighing
from kgplatform.alignment.problem import NO_PAIRS, Outcome, Problem, Scored, Settings
from kgplatform.alignment.propagation import Labels, Links, corroborated
from kgplatform.alignment.rea.detector import Detector, Game
from kgplatform.alignment.rea.encoder import Encoder, MarginLearner
from kgplatform.alignment.similarity import Dense
from kgplatform.errors import KGPlatformError
from kgplatform.learning import loop
from kgplatform.learning.budget import Budget
from kgplatform.learning.runs import Point
from kgplatform.learning.triples import Doubles
from kgplatform.store.snapshot import Integers

ROUNDS = 6
STEPS, BATCH = 20, 1024  # of the encoder, in a round
GAME_STEPS, GAME_BATCH = 200, 128
JOINS = 0.7  # the trust at which a seed joins those that the encoder learns from
LIKELY = 0.3  # the share at which one of its own matches does
SHORTLIST = 20


def fit(problem: Problem, settings: Settings) -> Outcome:
    seeds, held_out = problem.seeds, settings.held_out
    links, sure = (Links(problem.left), Links(problem.right)), problem.trusted
    if (sure & held_out).sum() < held_out.sum() / 2:  # too few are marked to start from
        sure = sure | corroborated(*links, seeds)
    if not ((sure & held_out).any() and (sure & ~held_out).any()):
        raise KGPlatformError(
            "rea has too few seeds that are marked as trusted, or that bear each other out. "
            "Give more, or use the default model."
        )
    encoder, real = Encoder(*links).to(settings.device), seeds[sure & held_out]
    trust, joined = sure.astype(float), sure & ~held_out
    found, curve = Labels(NO_PAIRS, np.empty(0)), list[Point]()
    for number in range(ROUNDS):
        known = np.concatenate([seeds[joined], problem.accepted])
        weights = np.concatenate([trust[joined], np.ones(len(problem.accepted)), found.weights])
        budget = settings.budget.part(0.7 / (ROUNDS - number))
        curve += _learn(encoder, np.concatenate([known, found.pairs]), weights, budget)
        with torch.no_grad():
            vectors = encoder(torch.arange(encoder.size, device=settings.device))

        # A seed that the encoder was given looks right even if it is not, so it keeps its trust.
        is_open = ~(joined | sure)
        trust[is_open] = _judge(encoder, vectors, real, seeds[is_open])
        joined |= ~held_out & (trust >= JOINS)

        scored, sharpness = _score(vectors, encoder.offset, known, real)
        pairs, shares = matching.balanced(scored, np.concatenate([known, seeds[joined]]))
        best = matching.mutual(pairs, shares)
        best = best[shares[best] >= LIKELY]
        found = Labels(pairs[best], shares[best])
        if not settings.budget.left:
            break
    return Outcome(scored, scored, trust, curve, sharpness)


def _learn(encoder: Encoder, pairs: Integers, trust: Doubles, budget: Budget) -> list[Point]:
    nodes, weights = encoder.nodes(pairs), torch.from_numpy(trust).to(encoder.features)
    encoder.restart(nodes, weights)
    rows = torch.arange(len(nodes), device=nodes.device)
    learner = MarginLearner(encoder, nodes, weights)
    return loop.fit(learner, rows, _steps(STEPS, BATCH, len(rows)), budget)


def _judge(encoder: Encoder, vectors: Tensor, real: Integers, doubtful: Integers) -> Doubles:
    detector = Detector(vectors, encoder.offset).to(vectors.device)
    schedule = _steps(GAME_STEPS, GAME_BATCH, len(real))
    # The game takes a moment, and a detector that was cut short would doubt at random.
    loop.fit(Game(detector), encoder.nodes(real), schedule, Budget())
    return detector.trust(encoder.nodes(doubtful)).double().cpu().numpy()


def _score(
    vectors: Tensor, offset: int, known: Integers, real: Integers
) -> tuple[Scored, weighing.Weights]:
    flat = vectors.flatten(1).cpu().numpy()
    view = Dense(flat[:offset], flat[offset:])
    shortlist = view.shortlist_of_rest(SHORTLIST, known)
    return weighing.judge(
        lambda pairs: {"encoder": view.of(pairs)}, shortlist, real, len(view.right)
    )


def _steps(count: int, batch_size: int, examples: int) -> loop.Schedule:
    return loop.Schedule(count * min(batch_size / examples, 1), batch_size, checks=1)
