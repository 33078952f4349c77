import subprocess
import sys

import numpy as np
import pytest

from kgplatform.errors import KGPlatformError
from kgplatform.learning.runs import Run


@pytest.fixture
def run(tmp_path):
    curve = [{"epoch": 1.0, "seconds": 2.0, "loss": 3.0, "mrr": None}]
    run = Run(tmp_path / "run", "complex", {"seed": 1}, {"mrr": 0.5}, 2.5, "abc", curve)
    run.save({"weights": {"table": np.arange(600.0).reshape(20, 30).T}})
    return run


def test_a_run_comes_back_as_it_was_saved(run):
    assert Run.open(run.folder) == run
    assert np.array_equal(run.read("weights")["table"], np.arange(600.0).reshape(20, 30).T)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 99}', None])
def test_a_damaged_record_is_explained(run, text):
    path = run.folder / "run.json"
    path.unlink() if text is None else path.write_text(text)
    with pytest.raises(KGPlatformError, match="Train again"):
        Run.open(run.folder)


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: b"", lambda data: data[:-9] + b"\xff" + data[-8:]],
    ids=["cut", "empty", "changed"],
)
def test_damaged_weights_are_explained(run, damage):
    path = run.folder / "weights.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(KGPlatformError, match=r"weights\.safetensors is damaged"):
        run.read("weights")


def test_reading_a_run_does_not_import_torch():
    code = "import sys, kgplatform.learning.runs; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
