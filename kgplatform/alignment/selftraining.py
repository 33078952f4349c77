"""The default model: propagate labels, weigh the evidence, balance, and take the result as labels.

A seed that is not marked as trusted competes like any other pair, but with a head start. Its share
after balancing is the trust that it gets, so a wrong seed fades as the evidence against it grows.
"""

import numpy as np
from scipy.special import logit

from kgplatform.alignment import matching, names, weighing
from kgplatform.alignment.problem import NO_PAIRS, Outcome, Problem, Scored, Settings
from kgplatform.alignment.propagation import Labels, Links, Propagation
from kgplatform.alignment.saved import figures
from kgplatform.errors import KGPlatformError
from kgplatform.learning.budget import Budget
from kgplatform.learning.runs import Point
from kgplatform.learning.triples import Doubles, Floats, Mask, among, union, without
from kgplatform.progress import bar
from kgplatform.store.snapshot import Integers

TRIAL_ROUNDS, FINAL_ROUNDS = 10, 4
BY_FACTS, BY_NAME = 30, 10  # the lengths of an entity's shortlists
FAINTEST = 0.1  # the least share that makes a pair a label
ENOUGH = 100  # held-out seeds to weigh the evidence by; short of that, all seeds are used
SINGLE = 5.0  # the evidence at which a pair is as likely as no match
NEAR_MISSES = 50  # a wrong seed is taken to be this much likelier than a random pair

USUAL = {
    "neighbours": 5.0,
    "facts": 3.0,
    "amount": 2.0,
    "two_steps": 8.0,
    "relations": 2.0,
    "spelling": 12.0,
    "meaning": 8.0,
    "description": 4.0,
}


def fit(problem: Problem, settings: Settings) -> Outcome:
    training = SelfTraining(problem, settings)
    with bar("Aligning", TRIAL_ROUNDS + FINAL_ROUNDS, " rounds") as shown:

        def rounds(count: int, hidden: Mask, budget: Budget) -> Scored:
            for _ in range(count):
                scored = training.round(hidden)
                shown.update()
                if training.is_settled or not budget.left:
                    break
            return scored

        trial = rounds(TRIAL_ROUNDS, settings.held_out, settings.budget.part(0.7))
        final = rounds(FINAL_ROUNDS, np.zeros_like(settings.held_out), settings.budget)
    counted = {kind: view for kind, view in training.views.items() if training.weights[kind] > 2}
    return Outcome(trial, final, training.trust, training.curve, training.weights, counted)


class SelfTraining:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem, self._settings = problem, settings
        self._links = Links(problem.left), Links(problem.right)
        self.views = names.views(problem, settings.encoder, settings.budget.part(0.8))
        if not (self.views or len(problem.seeds) or len(problem.accepted)):
            raise KGPlatformError(
                f"There are no names to match {problem.left.graph} and {problem.right.graph} by, "
                "and ids alone would mislead. Give some known pairs with --seeds."
            )
        self._usual = USUAL | {
            kind: USUAL[kind] * names.support(view, problem.seeds)
            for kind, view in self.views.items()
        }
        self._by_name = union(NO_PAIRS, *(v.shortlist(BY_NAME) for v in self.views.values()))
        self._guesses: Labels | None = None
        self._sound = 0.8
        """The share of the unmarked seeds that are right."""
        self.is_settled = False
        """Whether the last round left the labels as they were."""
        self.trust = np.ones(len(problem.seeds))
        self.weights: weighing.Weights = {}
        self.curve: list[Point] = []

    def round(self, hidden: Mask) -> Scored:
        """Score the pairs without the `hidden` seeds, and keep the result for the next round."""
        problem, seeds = self._problem, self._problem.seeds
        certain = np.concatenate([seeds[problem.trusted & ~hidden], problem.accepted])
        is_unsure = ~(problem.trusted | hidden | among(seeds, problem.accepted))
        on_trial = is_unsure & matching.free(seeds, certain)
        self.trust[is_unsure] = 0  # and so it stays for those that contradict what is certain
        guesses = self._guesses or Labels(seeds[on_trial], np.ones(on_trial.sum()))
        labels = Labels(
            np.concatenate([certain, guesses.pairs]),
            np.concatenate([np.ones(len(certain)), guesses.weights]),
        )
        propagated = Propagation(*self._links, labels, self._settings.random)

        def evidence(pairs: Integers) -> dict[str, Floats]:
            by_name = {kind: view.of(pairs) for kind, view in self.views.items()}
            return propagated.evidence(pairs) | by_name

        pairs = union(propagated.shortlist(BY_FACTS, certain), self._by_name, guesses.pairs)
        if hidden.any() or not self.weights:
            examples = seeds[hidden] if hidden.sum() >= ENOUGH else seeds
            self.weights = weighing.weigh(
                evidence, pairs, examples, self._usual, len(problem.right)
            )
        pairs = without(pairs[matching.free(pairs, certain)], problem.rejected)
        pairs = union(pairs, seeds[on_trial])
        scored = Scored(pairs, weighing.score(evidence, pairs, self.weights) - SINGLE)

        places, favoured = matching.positions(pairs, seeds[on_trial]), scored.scores.copy()
        head_start = np.log(max(len(problem.right) / NEAR_MISSES, 4))
        # Only a better match can unseat a seed. Mere lack of evidence does not.
        favoured[places] = np.maximum(favoured[places] + head_start, 1) + logit(self._sound)
        shares = matching.balance(Scored(pairs, favoured))
        self.trust[on_trial] = shares[places]
        self._sound = (shares[places].sum() + 4) / (len(places) + 5)
        self._guesses = Labels(pairs[shares > FAINTEST], shares[shares > FAINTEST])
        self.is_settled = np.array_equal(guesses.pairs, self._guesses.pairs) and np.allclose(
            guesses.weights, self._guesses.weights, atol=0.02
        )
        if hidden.any():
            self.curve.append(self._point(pairs, shares, seeds[hidden]))
        return scored

    def _point(self, pairs: Integers, shares: Doubles, held_out: Integers) -> Point:
        """The loss is the part of the held-out seeds' shares that went elsewhere."""
        ranks = matching.ranks(pairs, shares, held_out, len(self._problem.right))
        return Point(
            epoch=len(self.curve) + 1,
            seconds=self._settings.budget.elapsed,
            loss=float(1 - shares[among(pairs, held_out)].sum() / len(held_out)),
            mrr=figures(ranks)["mrr"],
        )
