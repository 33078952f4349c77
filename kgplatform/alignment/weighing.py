"""How much each kind of evidence counts: whatever best picks out the held-out seeds' matches."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import minimize

from kgplatform.alignment import matching
from kgplatform.alignment.problem import Scored
from kgplatform.learning.triples import Doubles, Floats, union
from kgplatform.store.snapshot import Integers

WRONG = 0.2  # the odds of a wrong seed. One that nothing supports stops pulling at the weights.
SHARPNESS = 15.0  # the usual weight of a cosine between learned vectors

Evidence = Callable[[Integers], Mapping[str, Floats]]
"""Takes sorted pairs, and gives a column for each kind of evidence."""

Weights = Mapping[str, float]


def weigh(
    evidence: Evidence, shortlist: Integers, examples: Integers, usual: Weights, candidates: int
) -> Weights:
    """A conditional logit: each example's match against all `candidates` of the other graph.

    Those that are not on its entity's shortlist are taken to have a random pair's evidence.
    """
    examples = examples[matching.firsts(examples[:, 0], np.zeros(len(examples)))]
    pairs = union(shortlist[np.isin(shortlist[:, 0], examples[:, 0])], examples)
    columns = evidence(pairs)
    prior = np.array([usual[kind] for kind in columns])
    leeway = 1 + prior / 3  # how far a weight is expected to lie from its usual value
    if not len(examples):
        return dict(zip(columns, prior.tolist(), strict=True))
    features = np.column_stack(list(columns.values())).astype(float)  # [pairs, kinds]
    random = np.random.default_rng(0)
    chance = union(
        np.column_stack([random.choice(pairs[:, 0], 200), random.choice(candidates, 200)])
    )
    features -= [np.median(column) for column in evidence(chance).values()]
    _, starts, owners = np.unique(pairs[:, 0], return_index=True, return_inverse=True)
    answers, by_error = matching.positions(pairs, examples), WRONG / candidates
    unlisted = candidates - np.bincount(owners)

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        scores = features @ weights
        top = np.maximum.reduceat(scores, starts).clip(0)
        chances = np.exp(scores - top[owners])
        chances /= (np.add.reduceat(chances, starts) + unlisted * np.exp(-top))[owners] + 1e-300
        right = chances[answers]
        chances[answers] -= 1
        pull, drift = right / (right + by_error), (weights - prior) / leeway
        gradient = chances * pull[owners] @ features + drift / leeway
        return drift @ drift / 2 - np.log(right + by_error).sum(), gradient

    # From nothing: at the usual weights, misleading evidence would make every seed look hopeless.
    found = minimize(loss, 0 * prior, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(prior))
    return dict(zip(columns, found.x.tolist(), strict=True))


def score(evidence: Evidence, pairs: Integers, weights: Weights) -> Doubles:
    columns = evidence(pairs)
    return np.asarray(sum(weights[kind] * columns[kind] for kind in weights), float)


def judge(
    evidence: Evidence, shortlist: Integers, examples: Integers, candidates: int
) -> tuple[Scored, Weights]:
    """Score a shortlist by learned vectors' cosines. A middling pair is as likely as no match."""
    weights = weigh(evidence, shortlist, examples, defaultdict(lambda: SHARPNESS), candidates)
    scores = score(evidence, shortlist, weights)
    return Scored(shortlist, scores - (np.median(scores) if len(scores) else 0)), weights
