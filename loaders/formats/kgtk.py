"""KGTK's edge files: tab-separated, with a header, and a literal's type told by its first sign."""

import re
from collections.abc import Iterator

import pyarrow as pa

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import literals
from kgplatform.loaders.arrays import from_rows
from kgplatform.loaders.formats import metafacts, statements, tables
from kgplatform.loaders.formats.statements import Statement
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import BATCH_ROWS, Spool

PREDICATES = {"label": "rdfs:label", "alias": "skos:altLabel", "description": "schema:description"}
STRING = re.compile(r"""'(.*)'@([\w-]+)|"(.*)"()""")
QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:\[.*\])?(?:Q\d+)?")
STATEMENT_ID = re.compile(r"[QPL]\d+-P\d+-.+")
NAMES = pa.schema(dict.fromkeys(("head", "relation", "value"), pa.string()))


def recognise(source: Source) -> bool:
    names = set(_header(source))
    return {"node1", "node2"} <= names and bool(names & {"label", "node1;label"})


def _header(source: Source) -> list[str]:
    first = next((line for line in source.first_lines if not line.startswith("#")), "")
    return [name.strip().lower() for name in first.split("\t")]


def read(source: Source, spool: Spool) -> None:
    header = _header(source)
    predicate = next((n for n in ("label", "relation", "predicate") if n in header), None)
    if not predicate or not {"node1", "node2"} <= set(header):
        raise KGPlatformError(f"{source.name} lacks KGTK's header of node1, label and node2.")
    lifted = {"node1": "node1;label", "node2": "node2;label", predicate: f"{predicate};label"}
    if unused := [n for n in header if n not in {*lifted, *lifted.values(), "id", "weight"}]:
        spool.ledger.note(f"{source.name}: these columns were not loaded: {', '.join(unused)}.")
    names: set[tuple[str, str, str]] = set()
    qualified: set[str] = set()

    def flush() -> None:
        spool.add_details(from_rows(list(names), NAMES))
        metafacts.add_bare_keys(qualified, spool)
        names.clear()
        qualified.clear()

    def parse(line: int, text: str) -> Iterator[Statement]:
        cells = text.split("\t")
        if text.startswith("#") or text.lower().split() == header:
            return
        if len(cells) != len(header):
            raise ValueError(f"expected {len(header)} columns, found {len(cells)}")
        row = dict(zip(header, cells, strict=True))
        relation = row[predicate] = row[predicate].removeprefix("/r/")
        object, kind, language = _object(row["node2"], relation)
        weight = tables.number(row.get("weight", ""))
        for column, label in lifted.items():
            for name in filter(None, re.split(r"(?<!\\)\|", row[label]) if label in row else ()):
                names.add((row[column], "name", _object(name, "label")[0]))
        if STATEMENT_ID.fullmatch(row["node1"]):
            qualified.add(row["node1"])
        if len(names) + len(qualified) >= BATCH_ROWS:
            flush()
        relation, key = PREDICATES.get(relation, relation), row.get("id") or None
        yield Statement(
            line, row["node1"], relation, object, kind, language, weight=weight, key=key
        )

    statements.read_lines(source, spool, parse)
    flush()


def _object(cell: str, relation: str) -> tuple[str, str, str]:
    if not cell:
        raise ValueError("node2 is empty")
    if match := STRING.fullmatch(cell):
        text, language = (group for group in match.groups() if group is not None)
        return literals.unescape(text), literals.TEXT, language
    if relation in PREDICATES or cell.startswith("@"):
        return cell, literals.TEXT, ""
    if cell.startswith("^"):
        return cell[1:], literals.DATE, ""
    if cell in ("True", "False"):
        return cell, literals.BOOLEAN, ""
    if (match := QUANTITY.fullmatch(cell)) and not re.match(r"0\d", cell):
        return match[1], literals.NUMBER, ""
    # Exports of Wikidata leave some strings unquoted, and all of its entities have ids.
    is_text = re.fullmatch(r"P\d+", relation) and not re.match(r"[QPL]\d+", cell)
    return cell, literals.TEXT if is_text else literals.ENTITY, ""
