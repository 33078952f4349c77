"""The folders that kgplatform uses, as the environment sets them."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder that holds the local database and the runs."""
    return _folder("KGPLATFORM_HOME") or platformdirs.user_data_path("kgplatform")


def cache() -> Path:
    """The folder for downloads, which all homes share."""
    return platformdirs.user_cache_path("kgplatform")


def data() -> Path | None:
    """A folder of data sets to use instead of downloading them."""
    return _folder("KGPLATFORM_DATA")


def _folder(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().resolve() if value else None
