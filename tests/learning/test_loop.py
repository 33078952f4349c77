import signal

import pytest
import torch

from kgplatform.errors import KGPlatformError
from kgplatform.learning.budget import Budget
from kgplatform.learning.device import choose_device
from kgplatform.learning.loop import Schedule, fit

EXAMPLES = torch.arange(100)


class Counter:
    """A learner whose one weight counts its steps."""

    def __init__(self, on_step=lambda count: 1.0):
        self.model = torch.nn.Module()
        self.model.register_buffer("steps", torch.tensor(0))
        self.batches, self.rates, self.on_step = [], [], on_step

    def step(self, batch, rate):
        self.model.steps += 1
        self.batches.append(batch)
        self.rates.append(rate)
        return torch.tensor(self.on_step(len(self.rates)))


def test_an_epoch_shows_each_example_once_and_the_rate_decays():
    learner = Counter()
    curve = fit(learner, EXAMPLES, Schedule(epochs=3, batch_size=10, checks=3), Budget())
    assert sorted(torch.cat(learner.batches[10:20]).tolist()) == EXAMPLES.tolist()
    assert learner.rates == sorted(learner.rates, reverse=True)
    assert (learner.rates[0], learner.rates[-1]) == (1, pytest.approx(0, abs=0.06))
    assert [point["epoch"] for point in curve] == [1, 2, 3]


def test_the_best_check_is_kept():
    learner, scores = Counter(), iter([0.1, 0.5, 0.3])
    fit(learner, EXAMPLES, Schedule(3, 10, checks=3), Budget(), lambda: next(scores))
    assert learner.model.steps == 20


def test_the_rate_decays_by_the_deadline_when_time_is_short(monkeypatch):
    learner = Counter()
    monkeypatch.setattr("time.monotonic", lambda: len(learner.rates))  # a second a step
    fit(learner, EXAMPLES, Schedule(1000, 10), Budget(50))
    assert len(learner.rates) == 50
    assert learner.rates[-1] < 0.05


def test_ctrl_c_ends_training_and_a_second_one_aborts():
    learner = Counter(lambda count: (count == 4 and signal.raise_signal(signal.SIGINT)) or 1.0)
    budget, before = Budget(), signal.getsignal(signal.SIGINT)
    with budget.ended_by_ctrl_c():
        curve = fit(learner, EXAMPLES, Schedule(1000, 10), budget.part(0.5))
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert (len(learner.rates), len(curve), budget.left) == (4, 1, 0)
    assert signal.getsignal(signal.SIGINT) is before


def test_divergence_is_an_error():
    with pytest.raises(KGPlatformError, match="diverged"):
        fit(Counter(lambda _: torch.nan), EXAMPLES, Schedule(1, 10), Budget())


@pytest.mark.parametrize("name", ["tpu", "cuda:x", "cuda:99", ""])
def test_an_unknown_device_is_explained(name):
    with pytest.raises(KGPlatformError, match="cpu"):
        choose_device(name)
