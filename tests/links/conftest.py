import pytest

from kgplatform import links
from tests.links.worlds import hide, snapshot_of, towns


@pytest.fixture(scope="package")
def world():
    """The facts that the graph has, and the true ones that it lacks."""
    return hide(towns())


@pytest.fixture(scope="package")
def snapshot(world):
    return snapshot_of(world[0])


@pytest.fixture(scope="package")
def run(snapshot, tmp_path_factory):
    return links.train(snapshot, tmp_path_factory.mktemp("links"), device="cpu")


@pytest.fixture(scope="package")
def predictor(run, snapshot):
    return links.load(run.folder, snapshot, "cpu")
