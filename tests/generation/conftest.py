import numpy as np
import pytest
import torch

from kgplatform.generation.pretrained import DIM, Pretrained


@pytest.fixture(scope="session")
def vectors():
    """In place of a sentence encoder's, which one test loads."""
    known = ["who", "found", "lost", "the", "key", "cup", "map", "coin", "."]
    return Pretrained(known, np.random.default_rng(0).normal(size=(9, DIM)).astype(np.float16))


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """These models are too small to gain from more."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
