"""Compiled graph loops, and the threads that run them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import torch

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile with Numba. Threads come from `in_threads`: `prange` takes far longer to compile."""
    compiled = numba.njit(
        function, cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy"
    )
    return cast(Function, compiled)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, items))


def shares(count: int) -> list[slice]:
    """`range(count)` cut into a few more pieces than there are threads, as pieces vary in cost."""
    size = max(-(-count // (3 * torch.get_num_threads())), 16)
    return [slice(start, start + size) for start in range(0, count, size)]
