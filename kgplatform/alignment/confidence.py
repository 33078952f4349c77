"""The chance that a proposed match is right, when some entities have none and some seeds err.

Held-out seeds show how often a proposal is right *if its entity has a match*. They also show how
likely it is to have one: seeds are a sample of the entities that do, so among proposals that look
alike, the share that are held-out seeds falls as the share of unmatched entities rises (Elkan and
Noto, 2008). Each is a logistic curve under a ceiling, which is the share of seeds that are right
in one case, and the share of matches that are held out in the other.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from kgplatform.alignment import matching
from kgplatform.alignment.problem import Problem, Scored
from kgplatform.learning.calibration import SUREST
from kgplatform.learning.triples import Doubles, Mask, among
from kgplatform.store.snapshot import Integers

# Weights of 1, a share's log-odds, a score, and the logarithm of the lesser degree. They hold as
# far as held-out seeds do not object.
RIGHT = np.array([0.0, 1.0, 0.0, 0.0])
PARTNERED = np.array([1.0, 1.0, 0.0])  # seeds tend to be hubs, so degree would mislead here
LEEWAY = np.array([1.5, 0.5, 0.2, 0.6])
BINS = [0.2, 0.4, 0.6, 0.8, 0.9, 0.95]


class Proposals(NamedTuple):
    """The pairs whose entities are each other's first choice, and what speaks for them."""

    pairs: Integers
    signs: Doubles  # [pairs, 4]

    @classmethod
    def of(cls, problem: Problem, scored: Scored, taken: Integers) -> Self:
        scored = matching.only(scored, matching.free(scored.pairs, taken))
        shares = matching.balance(scored)
        best = matching.mutual(scored.pairs, shares)
        odds = logit(shares[best].clip(1e-4, 1 - 1e-4))
        pairs, scores = matching.only(scored, best)
        degrees = np.minimum(problem.left.degrees[pairs[:, 0]], problem.right.degrees[pairs[:, 1]])
        signs = np.ones(len(best)), odds, scores.clip(-10, 20), np.log1p(degrees) - 2
        return cls(pairs, np.column_stack(signs))


@dataclass(frozen=True, eq=False)
class Confidence:
    right: Doubles
    partnered: Doubles

    @classmethod
    def fit(cls, trial: Proposals, held_out: Integers, sound: float = 1.0) -> Self:
        """`sound` is the share of the held-out seeds that are right."""
        is_seed = np.isin(trial.pairs[:, 0], held_out[:, 0])
        hits = among(trial.pairs[is_seed], held_out)
        right = _fit(trial.signs[is_seed], hits, RIGHT, (sound, sound))
        if not is_seed.any():
            return cls(right, PARTNERED)
        return cls(right, _fit(trial.signs[:, :-1], is_seed, PARTNERED, (float(is_seed.mean()), 1)))

    def __call__(self, proposals: Proposals) -> Doubles:
        signs = proposals.signs
        chance = expit(signs @ self.right) * expit(signs[:, :-1] @ self.partnered)
        return np.asarray(np.minimum(chance, SUREST))

    def table(self, trial: Proposals, held_out: Integers) -> list[dict[str, float]]:
        """Held-out seeds in bins. They all have a match, so only `right` is put to the test."""
        is_seed = np.isin(trial.pairs[:, 0], held_out[:, 0])
        chances = expit(trial.signs[is_seed] @ self.right)
        hits = among(trial.pairs[is_seed], held_out)
        bins = np.digitize(chances, BINS)
        return [
            {
                "confidence": float(chances[bins == bin].mean()),
                "observed": float(hits[bins == bin].mean()),
                "seeds": int((bins == bin).sum()),
            }
            for bin in np.unique(bins)
        ]


def _fit(signs: Doubles, outcomes: Mask, prior: Doubles, ceilings: tuple[float, float]) -> Doubles:
    """The likeliest weights, if an outcome's chance is `ceiling * expit(signs @ weights)`."""
    leeway = LEEWAY[: len(prior)]

    def loss(values: Doubles) -> tuple[float, Doubles]:
        steps, ceiling = values[:-1], np.exp(values[-1])
        curve = expit(signs @ (prior + steps * leeway))
        chance = (ceiling * curve).clip(1e-12, 1 - 1e-12)
        slope = (chance - outcomes) / (1 - chance)  # of the loss, in the logarithm of the chance
        gradient = np.append(slope * (1 - curve) @ signs * leeway + steps, slope.sum())
        return steps @ steps / 2 - np.log(np.where(outcomes, chance, 1 - chance)).sum(), gradient

    least, most = np.log(np.clip(ceilings, 1e-9, 0.999))
    bounds = [*[(None, None)] * len(prior), (least, most)]
    found = minimize(loss, [*0 * prior, least], jac=True, bounds=bounds)
    return np.asarray(prior + found.x[:-1] * leeway)
