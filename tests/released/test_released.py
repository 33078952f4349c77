"""What each release saved still opens, and gives what it gave then."""

import json
from pathlib import Path

import pytest

from kgplatform import links
from kgplatform.store.snapshot import Snapshot

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_saved_snapshot_and_run(release):
    snapshot = Snapshot.load(release / "towns.snapshot")
    predictor = links.load(release / "run", snapshot, "cpu")
    expected = json.loads((release / "expected.json").read_text())
    assert predictor.run.fingerprint == snapshot.fingerprint
    assert predictor.evaluate()["mrr"] == pytest.approx(expected["mrr"], abs=0.005)
    guesses = predictor.propose(0.5)[["head", "relation", "tail"]].to_numpy().tolist()
    assert sorted(guesses) == sorted(expected["guesses"])
