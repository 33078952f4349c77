"""The time that a job may take. Ctrl-C is one more way for it to run out."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kgplatform.progress import log


class Budget:
    def __init__(self, seconds: float = math.inf, stop: threading.Event | None = None) -> None:
        self.seconds = seconds
        self._start = time.monotonic()
        self._stop = stop or threading.Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def left(self) -> float:
        return 0.0 if self.interrupted else max(self.seconds - self.elapsed, 0.0)

    @property
    def used(self) -> float:
        """The share that has gone, from 0 to 1."""
        return self.elapsed / self.seconds if self.left else 1.0

    @property
    def interrupted(self) -> bool:
        return self._stop.is_set()

    def part(self, share: float) -> "Budget":
        """A share of what is left, starting now. What it does not use stays with the whole."""
        return Budget(self.left * share, self._stop)

    @contextmanager
    def ended_by_ctrl_c(self) -> Iterator[None]:
        """Let a first Ctrl-C empty the budget, so that work stops tidily. A second one aborts."""
        if threading.current_thread() is not threading.main_thread():
            yield  # Only the main thread gets signals.
            return

        def stop(*_: object) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self._stop.set()
            log.warning("Stopping and saving the model. Press Ctrl-C again to abandon it.")

        previous = signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
