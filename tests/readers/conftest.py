import pytest

from tests.graphs import facts
from tests.readers.studio import Studio


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    return Studio(tmp_path_factory.mktemp("studio"))


@pytest.fixture(scope="session")
def films(new_graph, studio):
    graph = new_graph()
    graph.ingest(facts(*studio.facts))
    return graph
