"""Cut the spool down to what the user asked for, in the same way whatever the format."""

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import dates, vocabulary
from kgplatform.loaders.spool import Spool

IS_ATTRIBUTE = f"counted AND relation NOT IN {vocabulary.NAMING}"
ENDS_OF_EDGES = "SELECT head AS id FROM edges UNION SELECT tail FROM edges"

# The last day that a date may stand for: 1990 reaches to its December, and the 1900s to 1999.
LAST_DAY = """
CREATE MACRO last_day(date, coarse) AS date + CASE
    WHEN coarse IS NOT NULL THEN (10 ** (9 - coarse) - 1)::BIGINT * 10000 + 1231
    WHEN date % 10000 = 0 THEN 1231
    WHEN date % 100 = 0 THEN 31
    ELSE 0 END
"""


def window(since: str | int | None, until: str | int | None) -> list[dates.Date | None]:
    try:
        return [None if bound is None else dates.parse(str(bound)) for bound in (since, until)]
    except ValueError as error:
        raise KGPlatformError(
            "Write --since and --until as YYYY, YYYY-MM or YYYY-MM-DD."
        ) from error


def choose(spool: Spool) -> None:
    """Delete the edges and attributes outside the subset, and list its entities in `kept`."""
    options = spool.options
    if not options.is_subset:
        spool.db.execute(
            f"CREATE VIEW kept AS {ENDS_OF_EDGES} UNION SELECT head FROM literals WHERE counted"
        )
        return
    # Entities and types are looked up first, while every fact that tells of them is still there.
    chosen = _choose_heads(spool)
    if options.seeds:
        _look_up(spool, "reached", "--seeds", tuple(options.seeds), ENDS_OF_EDGES)
    if options.relations:
        _choose_relations(spool)
    _choose_by_time_and_weight(spool)
    if options.seeds:
        _choose_neighbourhood(spool)
        chosen = "FROM reached"
    elif options.relations and not chosen:
        chosen = f"SELECT head FROM literals WHERE {IS_ATTRIBUTE}"
    if options.limit is not None:
        _choose_first(spool, options.limit)
        chosen = None
    spool.db.execute(f"CREATE TABLE kept AS {ENDS_OF_EDGES} {f'UNION {chosen}' if chosen else ''}")


def _drop(spool: Spool, table: str, condition: str, **parameters: object) -> None:
    spool.ledger.skip(spool.count(f"DELETE FROM {table} WHERE {condition}", **parameters))


def _keep_statements(spool: Spool, condition: str) -> None:
    _drop(spool, "edges", f"NOT ({condition})")
    _drop(spool, "literals", f"{IS_ATTRIBUTE} AND NOT ({condition})")


def _look_up(spool: Spool, table: str, flag: str, terms: tuple[str, ...], ids: str) -> None:
    """Fill `table` with the ids that the terms stand for: those of `ids`, or else by name."""
    spool.db.execute(
        f"""
        CREATE TABLE {table} AS
        WITH terms AS (SELECT unnest($terms) AS term),
        known AS (FROM ({ids} UNION SELECT head FROM literals) SEMI JOIN terms ON id = term)
        SELECT id, id AS term FROM known
        UNION SELECT head, value FROM literals
        WHERE relation = 'name' AND value IN (FROM terms EXCEPT FROM known)
        """,
        {"terms": vocabulary.spellings(terms)},
    )
    found = {term for (term,) in spool.db.execute(f"SELECT term FROM {table}").fetchall()}
    spool.db.execute(f"ALTER TABLE {table} DROP term")
    missing = [t for t in terms if t not in found and found.isdisjoint(vocabulary.spellings((t,)))]
    complaint = f"Nothing in the input matches {flag} {', '.join(missing[:10])}."
    if len(missing) == len(terms):
        raise KGPlatformError(f"{complaint} Give an id or an exact name.")
    if missing:
        spool.ledger.note(complaint)


def _choose_heads(spool: Spool) -> str | None:
    """Keep what is said of the chosen entities, and return a query for their ids."""
    options, choices = spool.options, []
    if options.only:
        _look_up(spool, "listed", "--only", tuple(options.only), ENDS_OF_EDGES)
        choices.append("FROM listed")
    if options.types:
        spool.db.execute(f"""
            CREATE TABLE typed AS
            SELECT head, tail AS id FROM edges WHERE relation IN {vocabulary.LOOSE_TYPING}
            UNION SELECT head, value FROM literals WHERE relation = 'types'
        """)
        types = tuple(spool.type_names.get(term) or term for term in options.types)
        _look_up(spool, "kinds", "--types", types, "SELECT id FROM typed")
        choices.append("SELECT head FROM typed SEMI JOIN kinds USING (id)")
    if not choices:
        return None
    spool.db.execute(f"CREATE TABLE heads AS {' INTERSECT '.join(choices)}")
    _keep_statements(spool, "head IN (FROM heads)")
    return "FROM heads"


def _choose_relations(spool: Spool) -> None:
    terms = tuple(spool.options.relations)
    named = [relation.id for relation in spool.relations.values() if relation.name in terms]
    names = {spool.relations[id].name for id in named}
    used = "SELECT relation AS id FROM edges UNION SELECT relation FROM literals"
    _look_up(spool, "wanted", "--relations", (*(t for t in terms if t not in names), *named), used)
    _keep_statements(spool, "relation IN (FROM wanted)")


def _choose_by_time_and_weight(spool: Spool) -> None:
    options = spool.options
    since, until = window(options.since, options.until)
    if since or until:
        if not {"start", "end"} & set(spool.edge_columns):
            spool.ledger.note("No fact has a date, so the time window left none out.")
        spool.require("start", "end", "end_precision")
        spool.db.execute(LAST_DAY)
    if since:
        _drop(spool, "edges", 'last_day("end", end_precision) < $since', since=since.value)
    if until:
        _drop(spool, "edges", "start > last_day($value, $precision::BIGINT)", **until._asdict())
    if options.min_weight is not None:
        if "weight" not in spool.edge_columns:
            spool.ledger.note("No fact has a weight, so --min-weight left none out.")
        spool.require("weight")
        _drop(spool, "edges", "weight < $least", least=options.min_weight)


def _choose_neighbourhood(spool: Spool) -> None:
    step = """
        INSERT INTO reached
        (SELECT tail FROM edges SEMI JOIN reached ON head = id
         UNION SELECT head FROM edges SEMI JOIN reached ON tail = id)
        EXCEPT FROM reached
    """
    for _ in range(spool.options.hops):
        if not spool.count(step):
            break
    _drop(spool, "edges", "head NOT IN (FROM reached) OR tail NOT IN (FROM reached)")


def _choose_first(spool: Spool, limit: int) -> None:
    # Everything from the first edge too many onwards goes, repeats of earlier edges included.
    first_too_many = f"""
        SELECT min(rowid) AS first FROM edges GROUP BY {spool.identity}
        ORDER BY first LIMIT 1 OFFSET $limit
    """
    _drop(spool, "edges", f"rowid >= ({first_too_many})", limit=limit)
