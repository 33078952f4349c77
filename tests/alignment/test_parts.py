"""Each part against a slow and obvious version of itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from kgplatform.alignment import matching, names
from kgplatform.alignment.confidence import Confidence, Proposals
from kgplatform.alignment.problem import Scored
from kgplatform.alignment.propagation import Labels, Links, Propagation
from kgplatform.alignment.similarity import Dense, Sparse
from tests.alignment.twins import Twins

SEEDS = st.integers(0, 10_000)


def every_pair(height, width):
    return np.argwhere(np.ones((height, width)))


@settings(max_examples=25)
@given(SEEDS, st.integers(1, 40), st.integers(1, 40), st.integers(1, 5), st.booleans())
def test_a_shortlist_holds_the_best_of_every_row_and_column(seed, height, width, size, is_dense):
    random = np.random.default_rng(seed)
    left, right = (
        random.random((count, 9), np.float32) * (random.random((count, 9)) < 0.4)
        for count in (height, width)
    )
    view = Dense(left, right) if is_dense else Sparse(*map(sparse.csr_array, (left, right)))
    scores = left @ right.T
    is_best = (-scores).argsort(1).argsort(1) < size
    is_best |= (-scores).argsort(0).argsort(0) < size
    assert view.shortlist(size).tolist() == np.argwhere(is_best & (scores > 0)).tolist()
    assert view.of(every_pair(height, width)) == pytest.approx(scores.ravel(), abs=1e-5)


@settings(max_examples=20)
@given(SEEDS)
def test_balancing_finds_the_best_assignment_and_leaves_the_rest_single(seed):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(8, 6))
    scores[random.permutation(8)[:6], np.arange(6)] += 6
    scores[:, 0] += 7  # everybody's favourite
    pairs = every_pair(8, 6)
    shares = matching.balance(Scored(pairs, scores.ravel()))
    best = pairs[matching.mutual(pairs, shares)]
    assert best.tolist() == np.column_stack(linear_sum_assignment(-scores)).tolist()
    assert shares.reshape(8, 6).sum(axis=1).max() <= 1


def test_ties_are_averaged_and_the_unlisted_come_last():
    pairs, shares = np.array([[0, 0], [0, 1], [0, 2], [1, 0]]), np.array([0.3, 0.3, 0.4, 0.9])
    truth = np.array([[0, 0], [1, 0], [1, 5], [2, 2]])
    assert matching.ranks(pairs, shares, truth, 10).tolist() == [2.5, 1, 6, 5.5]


def test_no_entity_collects_its_own_label():
    twins = Twins(60)
    problem, pair = twins.problem(twins.truth), twins.truth[:1]
    links, random = (Links(problem.left), Links(problem.right)), np.random.default_rng(0)
    alone = Propagation(*links, Labels(pair, np.ones(1)), random).evidence(pair)
    among_all = Propagation(*links, Labels(twins.truth, np.ones(60)), random).evidence(pair)
    assert all(abs(value[0]) < 1e-3 for value in alone.values())
    assert all(value[0] > 0.3 for value in among_all.values())


def test_spelling_ignores_case_and_accents_and_reads_ideographs():
    view = names.spelling(["Málaga", "北京市", ""], ["MALAGA", "北京", "Oslo"])
    scores = view.of(every_pair(3, 3)).reshape(3, 3)
    assert scores[0, 0] == pytest.approx(1)
    assert 0.1 < scores[1, 1] < 1
    assert np.count_nonzero(scores) == 2


@pytest.mark.parametrize("sound", [1.0, 0.6])
def test_confidence_allows_for_entities_with_no_match_and_for_wrong_seeds(sound):
    random, count = np.random.default_rng(0), 20_000
    odds = random.normal(1, 3, count)
    has_match = random.random(count) < expit(odds - 1)
    is_right = has_match & (random.random(count) < expit(odds + 1))
    pairs = np.arange(count).repeat(2).reshape(-1, 2)
    held_out = pairs.copy()
    held_out[~is_right | (random.random(count) > sound), 1] = count
    held_out = held_out[has_match & (random.random(count) < 0.1)]
    proposals = Proposals(pairs, np.column_stack([np.ones(count), odds, np.zeros((count, 2))]))
    chances = Confidence.fit(proposals, held_out, sound)(proposals)
    for low, high in [(0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1)]:
        within = (low < chances) & (chances <= high)
        assert chances[within].mean() == pytest.approx(is_right[within].mean(), abs=0.09)
