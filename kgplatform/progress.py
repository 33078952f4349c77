"""What long jobs tell the user while they run. All of it goes to standard error."""

import logging
from typing import NoReturn

from tqdm import tqdm

log = logging.getLogger("kgplatform")


def bar(description: str, total: float | None = None, unit: str = "") -> "tqdm[NoReturn]":
    """A progress bar that shows on a terminal, once its job has taken half a second."""
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=True,
        disable=None,
        leave=False,
        delay=0.5,
    )
