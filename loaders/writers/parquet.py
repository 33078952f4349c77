"""One Parquet file that keeps everything: a row for each relation, entity and edge."""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from kgplatform.loaders.arrays import with_columns
from kgplatform.loaders.contents import Contents
from kgplatform.loaders.formats.columnar import EXPORT
from kgplatform.loaders.writers.common import Walk


def write(contents: Contents, path: Path) -> list[str]:
    import pyarrow.parquet as pq  # slow to import, and seldom needed

    walk = Walk(contents)
    with pq.ParquetWriter(path, EXPORT, compression="zstd") as file:
        texts = [{"name": r.name, "description": r.description} for r in walk.relations]
        file.write_table(_described("relation", [r.id for r in walk.relations], texts))
        for entities in walk.entities():
            file.write_table(_described("entity", entities.ids, entities.properties))
        for edges in walk.edges():
            file.write_table(_rows("edge", edges))
    return []


def _described(record: str, ids: list[str], properties: Sequence[object]) -> pa.Table:
    texts = [json.dumps(value, ensure_ascii=False) for value in properties]
    return _rows(record, pa.table({"id": ids, "properties": texts}))


def _rows(record: str, table: pa.Table) -> pa.Table:
    absent = {
        f.name: pa.nulls(len(table), f.type) for f in EXPORT if f.name not in table.schema.names
    }
    return with_columns(table, **absent | {"record": record}).select(EXPORT.names).cast(EXPORT)
