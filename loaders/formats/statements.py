"""What all dumps share: statements whose object is an entity or a literal, to facts and values."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.loaders import dates, vocabulary
from kgplatform.loaders.arrays import among, from_rows, map_distinct, rows_of, some, split
from kgplatform.loaders.formats import metafacts, tables
from kgplatform.loaders.literals import ENTITY
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import BATCH_ROWS, Spool

OTHER_LANGUAGES = "text in other languages (see --languages)"


class Statement(NamedTuple):
    line: int | None
    head: str
    relation: str
    object: str
    kind: str = ENTITY
    language: str = ""
    start: str | None = None
    end: str | None = None
    weight: float | None = None
    key: str | None = None
    """The id by which other statements speak of this one."""


SCHEMA = pa.schema(
    dict.fromkeys(Statement._fields, pa.string()) | {"line": pa.int64(), "weight": pa.float64()}
)


def read_lines(
    source: Source, spool: Spool, parse: Callable[[int, str], Iterable[Statement]]
) -> None:
    """Load a file line by line. `parse` raises ValueError for a bad line."""
    for lines in source.lines():
        statements: list[Statement] = []
        for line, text in rows_of(lines):
            if text.strip():
                try:
                    statements += [*parse(line, text)]
                except ValueError as error:
                    spool.ledger.read += 1
                    spool.ledger.reject(line, str(error), text)
        spool.ledger.read += len(statements)
        add_all(statements, spool)


def add_all(statements: Iterable[Statement], spool: Spool) -> None:
    remaining = iter(statements)
    while batch := list(islice(remaining, BATCH_ROWS)):
        add(table(batch), spool)


def table(statements: list[Statement]) -> pa.Table:
    return from_rows(statements, SCHEMA)


def add(table: pa.Table, spool: Spool) -> None:
    """Spool statements that are already counted as read. Columns after `language` are optional."""
    if "key" in table.column_names:
        metafacts.add_keys(table.filter(pc.is_valid(table["key"])), spool, asserted=True)
    literals, edges = split(table, pc.not_equal(table["kind"], ENTITY))
    if len(edges):
        if some(among(edges["relation"], vocabulary.TYPING)):
            spool.finishers[_derive_types] = 2
        edges = edges.drop_columns(["kind", "language"]).rename_columns({"object": "tail"})
        spool.add_edges(tables.with_publishers_dates(edges, dates.salvage))
    if len(literals):
        _add_literals(literals, spool)


def _add_literals(table: pa.Table, spool: Spool) -> None:
    rank = map_distinct(table["language"], spool.languages.rank, pa.int32())
    role = map_distinct(table["relation"], vocabulary.ROLES.get)
    order = pc.index_in(table["relation"], pa.array(list(vocabulary.ROLES)))
    literals = pa.table(
        {
            "line": table["line"],
            "head": table["head"],
            "relation": pc.coalesce(role, table["relation"]),
            "value": table["object"],
            "kind": table["kind"],
            # An attribute keeps all its values. Only names compete by language.
            "rank": pc.if_else(pc.is_valid(role), rank, 0),
            "position": pc.fill_null(order, 0),
        }
    )
    foreign, literals = split(literals, pc.is_null(rank))
    spool.ledger.skip(len(foreign), OTHER_LANGUAGES)
    spool.add_literals(literals)


def _derive_types(spool: Spool) -> None:
    """Give entities the names of their types, besides the edges that lead to them."""
    spool.db.execute(f"""
        INSERT INTO literals BY NAME
        SELECT edges.head, 'types' AS relation, coalesce(name, tail) AS value, false AS counted
        FROM edges LEFT JOIN (
            SELECT head AS id, first(value ORDER BY rank, position, value) AS name
            FROM literals WHERE relation = 'name' GROUP BY head
        ) ON tail = id
        WHERE edges.relation IN {vocabulary.TYPING}
    """)
