"""Small conveniences over Arrow, which keep Python out of the loop over rows."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def map_distinct(
    column: pa.Array, function: Callable[[Any], object], to: pa.DataType | None = None
) -> pa.Array:
    """Apply `function` once for each distinct value. Results are text unless `to` says not."""
    distinct = pc.unique(column).drop_null()
    results = pa.array([function(value) for value in distinct.to_pylist()], to or pa.string())
    return results.take(pc.index_in(column, distinct))


def among(column: pa.Array, texts: Iterable[str]) -> pa.Array:
    return pc.is_in(column, pa.array(list(texts), pa.string()))


def some(mask: pa.Array) -> bool:
    return bool(pc.any(mask).as_py())


def split(table: pa.Table, mask: pa.Array) -> tuple[pa.Table, pa.Table]:
    """The rows where `mask` is true, and all the others."""
    if not some(mask):
        return table.slice(0, 0), table
    mask = pc.fill_null(mask, False)
    return table.filter(mask), table.filter(pc.invert(mask))


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Add or replace columns. A plain value is repeated down its column."""
    merged = dict(zip(table.column_names, table.columns, strict=True))
    for name, column in columns.items():
        is_array = isinstance(column, pa.Array | pa.ChunkedArray)
        merged[name] = column if is_array else pa.repeat(column, len(table))
    return pa.table(merged)


def from_rows(rows: Sequence[Sequence[object]], schema: pa.Schema) -> pa.Table:
    arrays = [pa.array([row[i] for row in rows], field.type) for i, field in enumerate(schema)]
    return pa.table(arrays, schema=schema)


def rows_of(table: pa.Table, *names: str) -> Iterable[tuple[Any, ...]]:
    return zip(*(table[name].to_pylist() for name in names or table.column_names), strict=True)
