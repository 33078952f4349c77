"""A file of matching entities: two ids a line, and perhaps the word `trusted` after them."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import verdicts
from kgplatform.loaders.arrays import rows_of
from kgplatform.loaders.formats import dbp15k, delimited
from kgplatform.loaders.ledger import Ledger
from kgplatform.loaders.queries import tab_separated
from kgplatform.loaders.source import File, opened, plain_name

COLUMNS = ["entity", "match", "trusted"]
MARKS = dict.fromkeys([*verdicts.YES, "trusted"], True) | dict.fromkeys(verdicts.NO, False)
NUMBERED = ("ref_ent_ids", "sup_ent_ids", "ill_ent_ids")
"""The files in which DBP15K gives its pairs as numbers."""

Row = tuple[int, list[str]]


def read_pairs(source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """The columns `entity`, `match` and `trusted`, indexed by line.

    A header comes back as a pair like any other: only the graphs can tell that it names nothing.
    """
    if isinstance(source, pd.DataFrame):
        cells = source.astype("string").fillna("").to_numpy().tolist()
        return _pairs(list(enumerate(cells, 1)), "the data frame")
    path, ledger = Path(source).expanduser(), Ledger(Path(os.devnull), strict=True)
    pairs = _pairs(list(_rows(path, ledger)), str(source))
    folder: list[File] = [*path.parent.iterdir()] if plain_name(path.name) in NUMBERED else []
    if dbp15k.recognise(folder):
        for column, name in (("entity", "ent_ids_1"), ("match", "ent_ids_2")):
            pairs[column] = pairs[column].map(dbp15k.uris(folder, name, ledger)).fillna("")
    return pairs


def _rows(path: Path, ledger: Ledger) -> Iterator[Row]:
    with opened(path, ledger) as source, ledger.reading(source.name):
        if source.sample.startswith((b"PK\x03\x04", b"PAR1")):
            raise KGPlatformError(f"{path} is not a text file. Save the pairs as TSV or CSV.")
        mark = delimited.find_delimiter(source, "\t,;|")
        for lines in source.lines():
            for line, text in rows_of(lines):
                if mark == "\t":
                    yield line, tab_separated(text)
                else:
                    yield line, next(csv.reader([text], delimiter=mark, skipinitialspace=True), [])


def _pairs(rows: list[Row], name: str) -> pd.DataFrame:
    pairs: dict[int, tuple[str, str, bool]] = {}
    for line, cells in rows:
        entity, match, mark, *rest = (cell.strip() for cell in [*cells, "", "", ""])
        is_comment = entity.startswith("#") and not match
        if entity and match and mark.lower() in MARKS and not any(rest):
            pairs[line] = entity, match, MARKS[mark.lower()]
        elif is_comment or not any(map(str.strip, cells)) or not (pairs or match):
            continue  # a remark, a gap or a title
        else:
            raise KGPlatformError(
                f"Line {line} of {name} is not a pair: {'  '.join(cells)[:80]!r}. Write two ids "
                "with a tab between them, and nothing after them but the word trusted."
            )
    if not pairs:
        raise KGPlatformError(f"{name} holds no pairs. Write two ids a line, with a tab between.")
    return pd.DataFrame(list(pairs.values()), list(pairs), COLUMNS)
