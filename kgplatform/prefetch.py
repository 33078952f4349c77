"""Overlap work that waits, as on the database, with other work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
Result = TypeVar("Result")


def prefetch(items: Iterable[T]) -> Iterator[T]:
    """Yield `items`, each of which a second thread makes while the one before is in use."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(iterator, 1))
        while arrived := coming.result():
            coming = thread.submit(list, islice(iterator, 1))
            yield arrived[0]


def at_once(work: Callable[[T], Result], items: Sequence[T]) -> list[Result]:
    """Work on each of a few items in a thread of its own. The first gets the caller's."""
    with ThreadPoolExecutor(len(items)) as threads:
        others = [threads.submit(work, item) for item in items[1:]]
        return [work(items[0]), *(other.result() for other in others)]
