import numpy as np
import pytest

from kgplatform.learning.calibration import Calibration


@pytest.mark.parametrize(("missing", "hidden"), [(0.1, 0.1), (0.3, 0.05), (0.05, 0.2)])
def test_confidence_is_the_share_of_the_remaining_candidates_that_is_true(missing, hidden):
    random = np.random.default_rng(0)
    scores = random.normal(2, 2, 600_000)
    true = random.random(len(scores)) < 1 / (1 + np.exp(-scores))
    known = true & (random.random(len(scores)) > missing)
    hit = known & (random.random(len(scores)) < hidden)
    rehearsed = hit | ~known
    calibration = Calibration.fit(
        scores[rehearsed], hit[rehearsed], np.ones(rehearsed.sum()), hidden
    )
    confidence = calibration.confidence(scores[~known], missing)
    for threshold in (0.2, 0.5, 0.8):
        written = confidence >= threshold
        assert confidence[written].mean() == pytest.approx(true[~known][written].mean(), abs=0.04)
    assert calibration.table(missing)["confidence"].is_monotonic_increasing


@pytest.mark.parametrize("count", [0, 50])
def test_no_hits_means_no_confidence(count):
    calibration = Calibration.fit(
        np.arange(count) * 1.0, np.zeros(count, bool), np.ones(count), 0.1
    )
    assert calibration.confidence(np.array([0.0, 99.0]), 0.1).tolist() == [0, 0]
