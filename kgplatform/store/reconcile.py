"""Work out what must change so that a graph holds some edges. All writers of edges go by this.

A guess gives way to a rejection of it, and both give way to knowledge: a fact or a held-out
example. An undated guess gives way to these at any date, and a dated one where their dates overlap.
"""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.store import edges

MACROS = """
CREATE MACRO standing(status) AS
    CASE status WHEN 'predicted' THEN 0 WHEN 'rejected' THEN 1 ELSE 2 END;
CREATE MACRO same_triple(a, b) AS a.head = b.head AND a.relation = b.relation AND a.tail = b.tail;
CREATE MACRO same_dates(a, b) AS
    a.start IS NOT DISTINCT FROM b.start AND a."end" IS NOT DISTINCT FROM b."end";
CREATE MACRO same(a, b) AS
    same_triple(a, b) AND same_dates(a, b) AND a.status = b.status AND a.negative = b.negative;
CREATE MACRO undated(a) AS coalesce(a.start, a."end") IS NULL;
CREATE MACRO last_day(date) AS
    date + CASE WHEN date % 10000 = 0 THEN 1231 WHEN date % 100 = 0 THEN 31 ELSE 0 END;
CREATE MACRO apart(a, b) AS
    coalesce(a.start > last_day(b."end") OR b.start > last_day(a."end"), false);
CREATE MACRO gives_way(a, b) AS
    same_triple(a, b) AND standing(a.status) < standing(b.status)
    AND (same_dates(a, b) OR undated(a) OR NOT (undated(b) OR apart(a, b)));
"""

NEW = """
SELECT given.* FROM given
ANTI JOIN stored ON same(given, stored)
ANTI JOIN (FROM stored UNION ALL FROM given) AS other ON gives_way(given, other)
ORDER BY head
"""

OVERRULED = """
SELECT stored.edge FROM stored SEMI JOIN given ON gives_way(stored, given)
"""

# The user's own copy of an accepted guess makes it theirs, and a new weight replaces the old.
AMENDED = """
SELECT stored.edge,
       stored.run IS NOT NULL AND given.run IS NULL AS adopted,
       coalesce(given.weight, stored.weight) AS new_weight
FROM stored JOIN given ON same(given, stored)
WHERE stored.status = 'fact' AND (adopted OR new_weight IS DISTINCT FROM stored.weight)
"""


class Changes(NamedTuple):
    new: pa.Table
    overruled: list[int]
    amended: list[dict[str, object]]


def reconcile(given: pa.Table, stored: pa.Table) -> Changes:
    """`given` are distinct edges, and `stored` holds all that the graph has from their heads."""
    if not len(stored) and set(given["status"].unique().to_pylist()).isdisjoint(edges.GUESSES):
        return Changes(given, [], [])
    import duckdb  # slow to load, and a first ingest or a query never gets here

    with duckdb.connect() as db:
        db.register("given", given).register("stored", stored).execute(MACROS)
        disowned = dict.fromkeys(["run", "confidence", "reason"])
        return Changes(
            pa.table(db.sql(NEW)).cast(edges.SCHEMA),
            [edge for (edge,) in db.sql(OVERRULED).fetchall()],
            [
                {"edge": edge, "properties": {"weight": weight} | (disowned if adopted else {})}
                for edge, adopted, weight in db.sql(AMENDED).fetchall()
            ],
        )


def unguessed(given: pa.Table, stored: pa.Table) -> pa.Table:
    """The `given` edges whose triples have no guess yet, of whatever dates."""
    triple = ["head", "relation", "tail"]
    guessed = stored.filter(pc.field("status") == "predicted").select(triple)
    return given.join(guessed, triple, join_type="left anti").select(given.column_names)
