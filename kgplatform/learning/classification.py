"""Telling true triples from false ones, as CoDEx measures it (Safavi and Koutra, 2020)."""

from collections.abc import Callable

import numpy as np

from kgplatform.learning.triples import Doubles, Mask
from kgplatform.store.snapshot import Integers

FEWEST = 20  # A relation with fewer examples to tune on takes the threshold of all relations.

Examples = tuple[Integers, Integers]
"""True triples, and false ones."""


def accuracy(score: Callable[[Integers], Doubles], tuning: Examples, examples: Examples) -> float:
    """The share of `examples` told right, with each relation's threshold chosen on `tuning`."""
    tuning_relations, tuning_scores, tuning_truth = _scored(score, tuning)
    relations, scores, truth = _scored(score, examples)
    thresholds = np.full(len(scores), _best_threshold(tuning_scores, tuning_truth))
    for relation in np.flatnonzero(np.bincount(tuning_relations) >= FEWEST):
        rows = tuning_relations == relation
        thresholds[relations == relation] = _best_threshold(tuning_scores[rows], tuning_truth[rows])
    return float(np.mean((scores > thresholds) == truth))


def _scored(
    score: Callable[[Integers], Doubles], examples: Examples
) -> tuple[Integers, Doubles, Mask]:
    triples = np.concatenate(examples)
    return triples[:, 1], score(triples), np.arange(len(triples)) < len(examples[0])


def _best_threshold(scores: Doubles, truth: Mask) -> float:
    distinct, inverse = np.unique(scores, return_inverse=True)
    gains = np.bincount(
        inverse, np.where(truth, -1, 1)
    ).cumsum()  # from calling these and lower false
    cuts = np.concatenate([[-np.inf], (distinct[:-1] + distinct[1:]) / 2, [np.inf]])
    return float(cuts[np.argmax(np.append(0, gains))])
