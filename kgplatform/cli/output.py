"""Results on standard output: for a person, or as JSON or CSV."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

from kgplatform.cli.common import wants_json

if TYPE_CHECKING:
    from pandas import DataFrame

Rows = Iterable[Sequence[Any]]

PAGE = 1000  # rows in memory at once; a table's first page sets its widths
WIDEST = 60  # a longer cell is printed whole, and pushes the rest of its row along
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show(result: Any, *, omit: Sequence[str] = ()) -> None:
    """Print a data frame or a mapping. A person is spared the keys in `omit`."""
    if wants_json():
        click.echo(to_json(result))
    elif isinstance(result, Mapping):
        _show_mapping({key: value for key, value in result.items() if key not in omit})
    else:
        show_frame(result)


def say(text: str) -> None:
    """A remark for a person, which JSON goes without."""
    if not wants_json():
        click.echo("\n".join(map(_printable, text.split("\n"))))


def show_frame(frame: "DataFrame") -> None:
    rows = ([_rounded(value) for value in row.values()] for row in _jsonable(frame))
    write_table(list(frame.columns), rows)


def to_json(value: Any) -> str:
    return json.dumps(_jsonable(value), ensure_ascii=False)


def write_json(columns: list[str], rows: Rows) -> None:
    opening = "["
    for page in _pages(rows):
        objects = to_json([dict(zip(columns, row, strict=True)) for row in page])
        sys.stdout.write(opening + objects[1:-1])
        opening = ",\n"
    click.echo("[]" if opening == "[" else "]")


def write_csv(columns: list[str], rows: Rows) -> None:
    import pyarrow as pa

    from kgplatform.loaders.spreadsheet import defuse

    writer = csv.writer(sys.stdout, lineterminator="\n")
    for page in _pages(chain([columns], rows)):
        cells = defuse(pa.array([_text(value) for row in page for value in row], pa.string()))
        writer.writerows(_pages(cells.to_pylist(), len(columns)))


def write_table(columns: list[str], rows: Rows) -> None:
    from wcwidth import wcswidth

    widths: list[int] = []
    for page in _pages(chain([columns], rows)):
        cells = [[_printable(_text(value)) for value in row] for row in page]
        if not widths:
            widths = [
                min(max(map(wcswidth, column)), WIDEST) for column in zip(*cells, strict=True)
            ]
            cells.insert(1, ["-" * width for width in widths])
        for row in cells:
            padded = (c + " " * (w - wcswidth(c)) for c, w in zip(row, widths, strict=True))
            sys.stdout.write("  ".join(padded).rstrip() + "\n")


def _show_mapping(result: Mapping[str, Any]) -> None:
    tables = [value for value in result.values() if hasattr(value, "columns")]
    width = max(map(len, result))
    for key, value in result.items():
        if key != "notes" and value is not None and not hasattr(value, "columns"):
            text = f"{value:,}" if type(value) is int and key != "pid" else _text(_rounded(value))
            click.echo(f"{key:{width}}  {_printable(text)}")
    for note in result.get("notes", ()):
        click.echo(_printable(note))
    for table in tables:
        click.echo()
        show_frame(table)


def _pages(items: Iterable[Any], size: int = PAGE) -> Iterator[list[Any]]:
    iterator = iter(items)
    while page := list(islice(iterator, size)):
        yield page


def _jsonable(value: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case float():
            return value if math.isfinite(value) else None  # JSON has no NaN
        case Mapping():
            return {key: _jsonable(item) for key, item in value.items()}
        case list() | tuple() | bytes() | bytearray():
            return [_jsonable(item) for item in value]
    if hasattr(value, "columns"):
        return _jsonable(value.to_dict("records"))
    if hasattr(value, "tolist"):
        return _jsonable(value.tolist())
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    return round(value, 3) if isinstance(value, float) else value


def _text(value: Any) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    from kgplatform.store.values import literal

    return literal(value)


def _printable(text: str) -> str:
    """A graph's text must not move the cursor or recolour the terminal."""
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
