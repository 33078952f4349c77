import numpy as np
import pytest

from kgplatform import alignment
from kgplatform.learning import text
from tests.alignment.twins import vector


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    """In place of the sentence model: texts mean the same if they have the same letters."""

    def encode(texts, _):
        vectors = np.array([vector("".join(sorted(own.lower()))) for own in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setattr(text, "encode", encode)


@pytest.fixture
def train(tmp_path):
    def trained(problem, model="alignment", **options):
        return alignment.Alignment(alignment.train(problem, tmp_path / "run", model, **options))

    return trained
