"""Parquet files and data frames, and the Parquet that our own export writes."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import literals
from kgplatform.loaders.arrays import among, from_rows, rows_of, split, with_columns
from kgplatform.loaders.contents import EDGES, Relation
from kgplatform.loaders.formats import columns, tables
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import BATCH_ROWS, Spool

if TYPE_CHECKING:
    from pandas import DataFrame

EXPORT = pa.schema(
    [
        ("record", pa.string()),  # relation, entity or edge
        *((name, pa.string()) for name in columns.TRIPLE),
        *list(EDGES)[3:],
        ("id", pa.string()),  # of a relation or an entity
        ("properties", pa.string()),  # theirs, as JSON
    ],
    metadata={"kgplatform": "1"},
)
VALUES = pa.schema(
    dict.fromkeys(("head", "relation", "value", "kind"), pa.string()) | {"position": pa.int32()}
)
KINDS = {str: literals.TEXT, int: literals.INTEGER, float: literals.FLOAT, bool: literals.BOOLEAN}


def recognise(source: Source) -> bool:
    return source.sample.startswith(b"PAR1") and b"\0" in source.sample


def read(source: Source, spool: Spool, entities: bool = False) -> None:
    import pyarrow.parquet as pq  # slow to import, and seldom needed

    try:
        with pq.ParquetFile(source.saved(spool.scratch)) as file:
            schema, batches = file.schema_arrow, map(pa.table, file.iter_batches(BATCH_ROWS))
            # Known by its columns, since a pass through pandas drops a file's metadata.
            if set(EXPORT.names) <= set(schema.names):
                for batch in _numbered(batches, spool):
                    _load_export(batch, spool)
            else:
                names = [name for name in schema.names if not name.startswith("__index_level_")]
                _load(source.name, names, (b.select(names) for b in batches), spool, entities)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise KGPlatformError(
            f"{source.name} is cut short, damaged or not Parquet ({error}). Write it again."
        ) from error


def read_frame(frame: "DataFrame", spool: Spool, entities: bool = False) -> None:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    arrays = []
    for _, series in frame.items():
        try:
            arrays.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # a column of mixed types
            arrays.append(pa.array(series.map(str, na_action="ignore"), from_pandas=True))
    names = [str(name) for name in frame.columns]
    batches = map(pa.table, pa.table(arrays, names).to_batches(BATCH_ROWS))
    try:
        _load("the data frame", names, batches, spool, entities)
    except pa.ArrowException as error:
        raise KGPlatformError(
            f"The data frame has a column that is not text ({error}). Convert or drop it."
        ) from error


def _load(
    name: str, names: list[str], batches: Iterable[pa.Table], spool: Spool, entities: bool
) -> None:
    layout = columns.from_header(name, names, spool.options, entities)
    texts = (pa.table({str(i): _text(c) for i, c in enumerate(b.columns)}) for b in batches)
    tables.load(name, _numbered(texts, spool), layout, spool)


def _numbered(batches: Iterable[pa.Table], spool: Spool) -> Iterator[pa.Table]:
    """Count rows as read, and give each its number as `line`."""
    first = 1
    for batch in batches:
        spool.ledger.read += len(batch)
        yield batch.append_column("line", pa.array(np.arange(first, first + len(batch))))
        spool.ledger.settle()
        first += len(batch)


def _text(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_nested(column.type):
        cells = column.to_pylist()
        texts = ["|".join(map(str, c)) if isinstance(c, list) else str(c or "") for c in cells]
        return pa.array(texts, pa.string())
    if pa.types.is_floating(column.type):
        # pandas turns whole numbers with gaps into floats, and Arrow would spell 1e10 as such.
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        integers = pc.if_else(whole, column, None).cast(pa.int64())
        column = pc.coalesce(integers.cast(pa.string()), column.cast(pa.string()))
    text = pc.fill_null(column.cast(pa.string()), "")
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(text, r" 00:00:00(\.0+)?Z?$", "")
    return text


def _load_export(batch: pa.Table, spool: Spool) -> None:
    batch = with_columns(
        batch, **{field.name: batch[field.name].cast(field.type) for field in EXPORT}
    )
    edges, rest = split(batch, pc.equal(batch["record"], "edge"))
    edges, odd = split(edges, among(edges["status"], tables.STATUSES.values()))
    spool.reject(odd, "the status is unknown")
    edges = with_columns(edges, negative=pc.fill_null(edges["negative"], False))
    spool.add_edges(edges.select(["line", *EDGES.names]))

    relations, entities = split(spool.checked(rest, "id"), pc.equal(rest["record"], "relation"))
    spool.ledger.read -= len(relations)  # like a benchmark's names, these are no records
    for id, properties in rows_of(relations, "id", "properties"):
        spool.relations[id] = Relation(id, **json.loads(properties))
        spool.declared_relations.add(id)
    spool.insert("literals", pa.table({"head": entities["id"], "value": entities["properties"]}))
    values = [
        (id, key, str(value), KINDS[type(value)], position)
        for id, properties in rows_of(entities, "id", "properties")
        for key, values in json.loads(properties).items()
        for position, value in enumerate(values)
    ]
    spool.add_details(from_rows(values, VALUES))
