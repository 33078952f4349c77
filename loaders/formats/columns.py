"""Work out from a table's first rows where its header is and what each column holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import dates
from kgplatform.loaders.options import Options

TRIPLE = ("head", "relation", "tail")
FACT_HEADERS = {
    "head": "head subject subj sub source src from node1 entity1 e1 h s startid startnode start",
    "relation": "relation predicate pred relationship rel property edge verb r p label type",
    "tail": "tail object obj target dst dest destination to node2 entity2 e2 t o endid endnode end",
    "start": "start startdate starttime since validfrom begin from",
    "end": "end enddate endtime until validto validuntil to",
    "time": "date time timestamp when year",
    "weight": "weight score",
    "status": "status split",
    **{name: name for name in ("negative", "confidence", "reason", "run")},
}
ENTITY_HEADERS = {
    "id": "id entityid entity nodeid node identifier key uri iri qid",
    "name": "name label title",
    "description": "description desc",
    "aliases": "aliases alias synonyms",
    "types": "types type class",
}
GENERIC = re.compile(
    r"(col(umn)?|field|var|entity|node|concept|term|item|name|person|thing|value|attribute|link"
    rf"|{'|'.join(w for role in TRIPLE for w in FACT_HEADERS[role].split() if len(w) > 2)})\w?"
)
NAME_THEM = "Name them with --head, --relation and --tail, by header or by number."
PREAMBLE_ROWS = 30

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    roles: dict[str, int]
    """The column that plays each role. A table of entities has an `id`; one of facts, a `head`."""
    width: int
    header: Row = ()
    skip: int = 0
    """How many rows precede the data: the header and any title above it."""
    constants: dict[str, str] = field(default_factory=dict)
    """What a role is in every row, where no column plays it."""


def simplify(header: str) -> str:
    return re.sub(r"[\W_]+", "", header).casefold()


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find(name: str, rows: Sequence[Row], options: Options, entities: bool = False) -> Layout:
    """The layout of the table that begins with these rows. `entities` says that it lists them."""
    rows = [[cell.strip() for cell in row] for row in rows]
    if options.header is not False:
        for index, row in enumerate(rows[:PREAMBLE_ROWS]):
            if not entities and (layout := _facts(row, rows[index + 1 :], index, options)):
                return layout
        if layout := _entities(rows, certain=entities):
            return layout
    if entities:
        if any(len(row) != 2 for row in rows[:1]):
            raise KGPlatformError(f"{name} needs a header, with a column called id or name.")
        return Layout({"id": 0, "name": 1}, width=2)
    return _without_known_header(name, rows, options)


def from_header(name: str, header: Row, options: Options, entities: bool = False) -> Layout:
    """The layout of a table whose columns are known to have these names."""
    layout = None if entities else _facts(header, [], 0, options)
    if layout := layout or _entities([header], certain=entities):
        return layout
    roles = _chosen(header, options)
    if len(header) == 3 and not named_columns(options):
        roles = dict(zip(TRIPLE, range(3), strict=True))
    return Layout(_complete(name, roles, header, options), len(header), header, skip=1)


def named_columns(options: Options) -> dict[str, str]:
    roles = (*TRIPLE, "start", "end", "weight")
    return {role: str(column) for role in roles if (column := getattr(options, role)) is not None}


def _chosen(header: Row, options: Options) -> dict[str, int]:
    """The columns that the user named, by header or else by number."""
    names, roles = [simplify(cell) for cell in header], {}
    for role, column in named_columns(options).items():
        if column.isdecimal() and 1 <= int(column) <= len(header):
            roles[role] = int(column) - 1
        elif column in header:
            roles[role] = header.index(column)
        elif simplify(column) in names:
            roles[role] = names.index(simplify(column))
    return roles


def _match(header: Row, synonyms: dict[str, str], roles: dict[str, int]) -> dict[str, int]:
    """Give each role that has no column the free one whose header is its best synonym."""
    names, roles = [simplify(cell) for cell in header], dict(roles)
    for role, words in synonyms.items():
        endings = ("", "id", "entity", "node", "type", "name", "label") if role in TRIPLE else ("",)
        spellings = [w + e for w in words.split() for e in endings if len(w) > 1 or not e]
        found = (i for word in spellings for i, name in enumerate(names) if name == word)
        column = next((i for i in found if i not in roles.values()), None)
        if column is not None:
            roles.setdefault(role, column)
    return roles


def _facts(row: Row, below: Sequence[Row], index: int, options: Options) -> Layout | None:
    """The layout that `row` gives if it is the header of a table of facts."""
    given, chosen = named_columns(options), _chosen(row, options)
    by_number = {role for role in chosen if given[role].isdecimal()}
    roles = _match(row, FACT_HEADERS, chosen)
    known = [role for role in TRIPLE if role in roles and role not in by_number]
    if chosen.keys() != given.keys() or not (known or chosen.keys() - by_number):
        return None
    constants = {}
    missing = [role for role in TRIPLE if role not in roles]
    free = [column for column in range(len(row)) if row[column] and column not in roles.values()]
    if missing == ["relation"] and {"head", "tail"} <= given.keys() - by_number:
        constants["relation"] = row[roles["tail"]]
    elif len(missing) == len(free) == 1 and index == 0 and simplify(row[free[0]]) != "id":
        roles[missing[0]] = free[0]
    elif missing:
        return None
    # `source type target` can be a header, but `s type t` among other `type` facts is a fact.
    if not chosen.keys() - by_number and not options.header and "relation" in roles:
        column = roles["relation"]
        if any(other[column : column + 1] == [row[column]] and other != row for other in below):
            return None
        if (index or missing) and min(len(row[roles[role]]) for role in TRIPLE) == 1:
            return None
    if roles.keys() & {"start", "end"}:
        roles.pop("time", None)
    return Layout(roles, len(row), row, index + 1, constants)


def _entities(rows: Sequence[Row], certain: bool) -> Layout | None:
    widest = max(map(filled, rows))
    for index, row in enumerate(rows[:PREAMBLE_ROWS]):
        roles = _match(row, ENTITY_HEADERS, {})
        ends = _match(row, FACT_HEADERS, {}).keys() & {"head", "tail"}
        if certain and roles.keys() & {"id", "name"}:
            roles.setdefault("id", 0)
        if "id" in roles and (certain or (len(roles) > 1 and len(ends) < 2)):
            return Layout(roles, len(row), row, index + 1)
        if filled(row) >= min(widest, 3):
            # A plain list of ids and names, such as Q1 and Universe, has no header.
            is_header = certain and (len(row) > 2 or not re.search(r"[\d/:]", row[0]))
            return Layout(roles | {"id": 0}, len(row), row, index + 1) if is_header else None
    return None


def _without_known_header(name: str, rows: Sequence[Row], options: Options) -> Layout:
    # Without a header nothing marks a short first row as a title, so it is reported as a bad line.
    widths = Counter(len(row) for row in rows if filled(row) >= 3)
    width = widths.most_common(1)[0][0] if widths else max(map(len, rows))
    data = [row for row in rows if len(row) == width and filled(row) >= min(width, 3)] or rows
    header = data[0] if options.header else ()
    roles = _chosen(header or [""] * width, options)
    if width >= 3 and not roles.keys() & set(TRIPLE):
        roles |= zip(TRIPLE, range(3), strict=True)
    roles = _complete(name, roles, data[0], options)
    if options.header is None and _may_be_header(data, roles):
        raise KGPlatformError(
            f"{name}: the row '{', '.join(data[0])}' may be a header or a fact. "
            "Say which with --header or --no-header."
        )
    if not named_columns(options):
        body = data[bool(header) :]
        _check_relation_is_second(name, body)
        roles |= {} if header else _further_roles(name, body)
    return Layout(roles, width, header, rows.index(header) + 1 if header else 0)


def _complete(name: str, roles: dict[str, int], row: Row, options: Options) -> dict[str, int]:
    shown = ", ".join(cell[:40] for cell in row[:12])
    if absent := [column for role, column in named_columns(options).items() if role not in roles]:
        raise KGPlatformError(f"{name} has no column {absent[0]!r}. Its first row is: {shown}.")
    free = [column for column in range(len(row)) if column not in roles.values()]
    missing = [role for role in TRIPLE if role not in roles]
    if missing and (len(missing) != len(free) or not roles):
        raise KGPlatformError(
            f"{name}: cannot tell which columns hold the head, relation and tail in '{shown}'. "
            + NAME_THEM
        )
    return roles | dict(zip(missing, free, strict=False))


def _may_be_header(rows: Sequence[Row], roles: dict[str, int]) -> bool:
    """Whether the first row reads like names of columns, and is unlike the rows below it."""
    first, *others = [[row[roles[role]] for role in TRIPLE] for row in rows]
    seen = {cell for row in others for cell in row}
    relations = Counter(row[1] for row in others)
    if first[1] in relations:
        return False
    if sum(bool(GENERIC.fullmatch(simplify(cell))) for cell in first) >= 2:
        return True
    is_wordy = all(re.fullmatch(r"[^\W\d_]{2,}([ _-][^\W\d_]+)*", cell) for cell in first)
    rare = sum(count == 1 for count in relations.values())
    return is_wordy and seen.isdisjoint(first) and len(others) >= 5 and rare <= len(others) / 5


def _check_relation_is_second(name: str, rows: Sequence[Row]) -> None:
    first, second, third = (len({row[column] for row in rows}) for column in range(3))
    if second > max(len(rows) / 5, 200) and 5 <= min(first, third) < second / 10:
        raise KGPlatformError(
            f"{name}: the second column has too many values to be the relation, so the columns "
            f"may be in another order. {NAME_THEM}"
        )


def _further_roles(name: str, rows: Sequence[Row]) -> dict[str, int]:
    """What the columns after the third hold, in a table with no header."""
    further = {i: [row[i] for row in rows if row[i]] for i in range(3, len(rows[0]))}
    further = {column: cells for column, cells in further.items() if cells}

    def mostly(pattern: str | re.Pattern[str]) -> bool:
        cells = [cell for cells in further.values() for cell in cells]
        return sum(bool(re.fullmatch(pattern, cell)) for cell in cells) >= 0.9 * len(cells)

    if len(further) == 2 and mostly(dates.ISO) and mostly(r"-?[\d#]{4}.*|.+-.+-.+"):
        return dict(zip(("start", "end"), further, strict=True))
    if len(further) == 1 and mostly(r"\d{4}-\d\d-\d\d"):
        return dict.fromkeys(["time"], *further)
    if len(further) == 1 and mostly(r"-?\d*\.\d+(e-?\d+)?"):
        return dict.fromkeys(["weight"], *further)
    if further:
        raise KGPlatformError(
            f"{name} has no header that says what column {min(further) + 1} holds. Give its number "
            "to --start, --end or --weight, or leave it out with --head 1 --relation 2 --tail 3."
        )
    return {}
