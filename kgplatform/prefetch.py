"""Overlap making the next batch with using this one."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def prefetch(items: Iterable[T]) -> Iterator[T]:
    """Yield `items`, each of which a second thread makes while the one before is in use."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(iterator, 1))
        while arrived := coming.result():
            coming = thread.submit(list, islice(iterator, 1))
            yield arrived[0]
