"""Statements about statements: YAGO's meta facts, KGTK's qualifiers and RDF-star.

Those that date a fact are joined to it once everything is read, wherever in the input it was.
"""

from collections import defaultdict
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.loaders import dates, vocabulary
from kgplatform.loaders.arrays import from_rows, rows_of, with_columns
from kgplatform.loaders.formats import tables
from kgplatform.loaders.literals import ENTITY
from kgplatform.loaders.spool import Spool

KEYS = """
CREATE TABLE IF NOT EXISTS keys (
    key TEXT, head TEXT, relation TEXT, tail TEXT,
    asserted BOOLEAN  -- the key is the fact's own id, rather than one of any number of mentions
)
"""
DATED = f"""
CREATE TABLE dated AS
SELECT * FROM (
    SELECT head, relation, tail, list([key, role, value]) FILTER (role IS NOT NULL) AS dates,
        count(DISTINCT (key, role, value)) FILTER (role IS NOT NULL) AS records,
        bool_or(asserted AND role IS NULL) AS also_undated
    FROM (SELECT DISTINCT * FROM keys) LEFT JOIN (
        SELECT head AS key, relation AS role, value FROM literals
        WHERE relation IN {vocabulary.DATING}
    ) USING (key)
    GROUP BY ALL HAVING records > 0
) JOIN (
    SELECT head, relation, tail, max(weight) AS weight FROM edges
    WHERE start IS NULL AND "end" IS NULL AND status = 'fact' GROUP BY ALL
) USING (head, relation, tail)
ORDER BY head, relation, tail
"""
EDGES = pa.schema(
    {"line": pa.int64(), "weight": pa.float64()}
    | dict.fromkeys(("head", "relation", "tail", "start", "end"), pa.string())
)


def add_keys(table: pa.Table, spool: Spool, asserted: bool) -> None:
    """Record the `key` of each of these statements."""
    if len(table):
        tail = pc.if_else(pc.equal(table["kind"], ENTITY), table["object"], None)
        keys = with_columns(table.select(["key", "head", "relation"]), tail=tail, asserted=asserted)
        _insert(keys, spool)


def add_bare_keys(keys: Iterable[str], spool: Spool) -> None:
    """Record ids that are plainly those of facts, so that none becomes an entity."""
    if distinct := list(keys):
        _insert(pa.table({"key": distinct}), spool)


def _insert(keys: pa.Table, spool: Spool) -> None:
    spool.db.execute(KEYS)
    spool.insert("keys", keys)
    spool.finishers[_join] = 1


def periods(qualifiers: Iterable[tuple[str, str]]) -> list[dates.Period]:
    """The periods that one statement's (predicate, date) pairs give."""
    pairs = list(qualifiers)
    groups = (vocabulary.STARTS, vocabulary.ENDS, vocabulary.POINTS)
    starts, ends, points = ([date for role, date in pairs if role in roles] for roles in groups)
    return dates.periods(starts, ends, points)


def _join(spool: Spool) -> None:
    ledger, is_meta = spool.ledger, "head IN (SELECT key FROM keys)"
    removed = joined = 0
    if spool.count(f"SELECT count(*) FROM literals WHERE {is_meta}"):
        spool.require("start", "end", "start_precision", "end_precision", "weight", "status")
        spool.db.execute(DATED)
        joined = spool.count("SELECT sum(records) FROM dated")
        ledger.duplicate += joined + spool.count("""
            DELETE FROM edges WHERE start IS NULL AND "end" IS NULL AND status = 'fact'
                AND (head, relation, tail) IN (SELECT (head, relation, tail) FROM dated)
        """)
        for batch in spool.batches("FROM dated"):
            columns = ("weight", "head", "relation", "tail", "dates", "also_undated")
            rows = [
                (None, *fact, *period)
                for *fact, qualifiers, also_undated in rows_of(batch, *columns)
                for period in _periods_of_fact(qualifiers) + [(None, None)] * also_undated
            ]
            ledger.duplicate -= len(rows)
            spool.add_edges(tables.with_publishers_dates(from_rows(rows, EDGES), dates.salvage))
        removed += spool.count(f"DELETE FROM literals WHERE counted AND {is_meta}")
    removed += spool.count(f"DELETE FROM edges WHERE {is_meta}")
    ledger.skip(removed - joined, "statements about facts that date no fact of the input")
    if joined:
        ledger.note(f"Dates joined to their facts, and counted as duplicates of them: {joined:,}.")


def _periods_of_fact(qualifiers: list[list[str]]) -> list[dates.Period]:
    by_key = defaultdict(list)
    for key, role, date in qualifiers:
        by_key[key].append((role, date))
    # RDF-star mentions a fact anew for each date, so lone starts and ends belong together.
    lone = [pairs[0] for pairs in by_key.values() if len(pairs) == 1]
    groups = [lone, *(pairs for pairs in by_key.values() if len(pairs) > 1)]
    return [period for group in groups for period in periods(group)]
