"""The finished spool: numbered, free of duplicates, and ready to be read as `Contents`."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import pyarrow as pa

from kgplatform.loaders import properties
from kgplatform.loaders.arrays import rows_of
from kgplatform.loaders.contents import EDGES, IDENTITY, Entities, Properties, Relation
from kgplatform.loaders.languages import FALLBACK
from kgplatform.loaders.spool import Spool, check_relation_count

DEFAULTS = {"status": "fact", "negative": False}


class Staged:
    """What the sources hold, and the account of reading them.

    `read == num_edges + sum(records) + duplicate + filtered + rejected`
    """

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._relations = _number_relations(spool)
        self.num_entities = spool.count("""
            CREATE TABLE entities AS
            SELECT id, row_number() OVER (ORDER BY id) - 1 AS entity FROM kept ORDER BY entity
        """)
        self.num_edges = _number_edges(spool)
        _number_literals(spool)
        ledger = spool.ledger
        self.read, self.duplicate = ledger.read, ledger.duplicate
        self.filtered, self.rejected = ledger.filtered, ledger.rejected
        self.rejects = ledger.rejects if ledger.rejected else None
        self.notes = ledger.notes()

    def relations(self) -> list[Relation]:
        return list(self._relations)

    def entities(self, size: int) -> Iterator[Entities]:
        first = 0
        for table in self._spool.batches("SELECT id FROM entities", size):
            ids = table["id"].to_pylist()
            found: list[Properties] = [{} for _ in ids]
            records = [0] * len(ids)
            query = f"FROM properties WHERE entity BETWEEN {first} AND {first + len(ids) - 1}"
            rows = (row for batch in self._spool.batches(query) for row in rows_of(batch))
            for entity, group in groupby(rows, itemgetter(0)):
                literals = list(group)
                records[entity - first] = sum(row[4] for row in literals)
                found[entity - first] = properties.assemble(r[1:4] for r in literals if r[1])
            yield Entities(ids, found, records)
            first += len(ids)

    def edges(self, size: int) -> Iterator[pa.Table]:
        for table in self._spool.batches("FROM numbered_edges", size):
            columns = [
                table[field.name]
                if field.name in table.column_names
                else pa.repeat(pa.scalar(DEFAULTS.get(field.name), field.type), len(table))
                for field in EDGES
            ]
            yield pa.table(columns, schema=EDGES)


def _number_relations(spool: Spool) -> list[Relation]:
    declared = [] if spool.options.is_subset else list(spool.declared_relations)
    count = spool.count(
        """
        CREATE TABLE relations AS
        SELECT id, row_number() OVER (ORDER BY id) - 1 AS number
        FROM (SELECT relation AS id FROM edges UNION SELECT unnest($declared::TEXT[]))
        """,
        declared=declared,
    )
    check_relation_count(count)
    best = "first(value ORDER BY rank, position, value) FILTER (relation = '{}')"
    rows = spool.db.execute(f"""
        SELECT id, {best.format("name")}, {best.format("description")}
        FROM relations LEFT JOIN literals ON head = id GROUP BY id, number ORDER BY number
    """).fetchall()
    return [spool.relations.get(row[0]) or Relation(*row) for row in rows]


def _number_edges(spool: Spool) -> int:
    # Copies of an edge may differ in the other columns. The greatest wins, whatever their order.
    others = [name for name in spool.edge_columns if name not in IDENTITY]
    details = "".join(
        f", arg_max_null({name}, coalesce(confidence, 0)) AS {name}"
        if name in ("reason", "run") and "confidence" in others
        else f", max({name}) AS {name}"
        for name in others
    )
    distinct = spool.count(f"""
        CREATE TABLE numbered_edges AS
        SELECT {spool.identity} {details} FROM (
            SELECT edges.* REPLACE (h.entity AS head, r.number AS relation, t.entity AS tail)
            FROM edges
            JOIN entities h ON head = h.id JOIN entities t ON tail = t.id
            JOIN relations r ON relation = r.id
        )
        GROUP BY {spool.identity} ORDER BY {spool.identity}
    """)
    spool.ledger.duplicate += spool.count("SELECT count(*) FROM edges") - distinct
    return distinct


def _number_literals(spool: Spool) -> None:
    ledger = spool.ledger
    spool.db.execute("""
        CREATE TABLE held AS
        SELECT entity, literals.* EXCLUDE (head) FROM literals JOIN entities ON head = id
    """)
    counted = "SELECT count(*) FROM {} WHERE counted"
    held = spool.count(counted.format("held"))
    ledger.skip(spool.count(counted.format("literals")) - held)
    spool.db.execute(f"""
        DELETE FROM held USING (
            SELECT entity, relation, min(rank) AS best FROM held
            WHERE entity IN (SELECT entity FROM held WHERE rank >= {FALLBACK}) GROUP BY ALL
        ) AS ranks
        WHERE held.entity = ranks.entity AND held.relation = ranks.relation
            AND rank >= {FALLBACK} AND rank > best
    """)
    spoken = spool.count(counted.format("held"))
    ledger.skip(held - spoken, "names and descriptions in other languages (see --languages)")
    spool.db.execute("""
        CREATE TABLE properties AS
        SELECT entity, relation, value, kind, bool_or(counted) AS counted FROM held
        GROUP BY entity, relation, value, kind
        ORDER BY entity, relation, min(rank::BIGINT << 32 | position),
            CASE WHEN kind <> 'text' THEN try_cast(value AS DOUBLE) END, value, kind
    """)
    ledger.duplicate += spoken - spool.count(counted.format("properties"))
