"""The CSV file in which a person reviews guesses, by deleting rows or by changing `keep`.

A spreadsheet would turn the id 007 into 7, so a row is known by its `key` alone.
"""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.frames import write_csv

YES = {"yes", "y", "true", "1", "1.0", "x", "keep"}
NO = {"no", "n", "false", "0", "0.0", ""}
HEADER = re.compile(r'(?im)^.*?(?<![^\n,;\t])[ "]*(key)[ "]*(?![^\n,;\t]).*$')


def write(guesses: pd.DataFrame, path: Path) -> None:
    table = guesses.copy()
    table.insert(1, "keep", "yes")
    write_csv(table, path)


def read(source: str | Path | pd.DataFrame, prefix: str) -> set[str]:
    """The keys of the rows that were kept. Every key must begin with `prefix`."""
    is_frame = isinstance(source, pd.DataFrame)
    name = "the data frame" if is_frame else str(source)
    try:
        text = (
            source.to_csv(index=False)
            if isinstance(source, pd.DataFrame)
            else Path(source).read_text("utf-8-sig")
        )
    except UnicodeDecodeError as error:
        raise KGPlatformError(f"{name} is not UTF-8 text. Save it as CSV UTF-8.") from error
    kept = set()
    for row in _rows(text, name):
        key, verdict = row.get("key", "").lower(), row.get("keep", "yes").lower()
        if key == "key" or not (key or row.get("head")):  # a repeated header, a gap or a total
            continue
        if not re.fullmatch(rf"{prefix}[0-9a-f]{{12}}", key):
            raise KGPlatformError(
                f"{name} has the key {key!r}, which is not from this run. Nothing was changed."
            )
        if verdict not in YES | NO:
            raise KGPlatformError(
                f"{name} has {verdict!r} under `keep` for {key}. Write yes or no."
            )
        if verdict in YES:
            kept.add(key)
    return kept


def _rows(text: str, name: str) -> Iterator[dict[str, str]]:
    if not (header := HEADER.search(text)):
        raise KGPlatformError(
            f"{name} has no `key` column. Review the file that `kgplatform predictions RUN "
            "--out FILE` writes."
        )
    lines = text[header.start() :].splitlines(keepends=True)
    rows = csv.reader(lines, delimiter=max(",;\t", key=header[0].count), skipinitialspace=True)
    columns = [cell.strip().lower() for cell in next(rows)]
    return (dict(zip(columns, map(str.strip, row), strict=False)) for row in rows)
