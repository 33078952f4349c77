"""Where tensors live, and how to keep a GPU busy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from kgplatform.errors import KGPlatformError


def choose_device(name: str | None = None) -> torch.device:
    """The device of that name. With no name, CUDA if there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or (name != kind and not number.isdecimal()):
        raise KGPlatformError(f"There is no device called {name!r}. Use cpu, cuda or cuda:N.")
    if kind == "cpu":
        return torch.device("cpu")
    if int(number or 0) >= torch.cuda.device_count():
        raise KGPlatformError(f"PyTorch finds no GPU {name!r} on this machine. Use --device cpu.")
    return torch.device("cuda", int(number or 0))


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch for a while, and give the caller's random state back afterwards."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 products on a GPU that has them. Most CPUs emulate them, far too slowly."""
    native = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.autocast(device.type, torch.bfloat16, enabled=native, cache_enabled=False)


class Replayed:
    """A training step that is recorded as a CUDA graph, then replayed on each new batch.

    A step is dozens of small kernels, which take longer to launch one by one than to run. It must
    keep its shapes and never wait for the host. On a CPU it is simply called.
    """

    WARM_UP = 3  # Libraries set themselves up in their first calls, which cannot be recorded.

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self._step = step
        self._calls = 0

    def __call__(self, batch: Tensor) -> Tensor:
        self._calls += 1
        if not batch.is_cuda or self._calls <= self.WARM_UP:
            return self._step(batch)
        with torch.cuda.device(batch.device):
            if self._calls == self.WARM_UP + 1:
                self._batch, self._graph = batch.clone(), torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph):
                    self._loss = self._step(self._batch)
            self._batch.copy_(batch)
            self._graph.replay()
        return self._loss
