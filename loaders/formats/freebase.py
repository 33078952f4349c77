"""Freebase: the lines of FB2M and FB5M, and the oddities of its RDF dump."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.loaders import literals
from kgplatform.loaders.arrays import map_distinct, some, split, with_columns
from kgplatform.loaders.formats import statements
from kgplatform.loaders.formats.statements import Statement
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import Spool
from kgplatform.loaders.vocabulary import FREEBASE

SITE = "www.freebase.com"
KEYS = r"/key/|type\.object\.key$|type\.key\.value$"


def recognise(source: Source) -> bool:
    return source.most_lines_match(rf"{SITE}/\S+\t{SITE}/")


def read(source: Source, spool: Spool) -> None:
    def parse(line: int, text: str) -> Iterator[Statement]:
        head, relation, tails, *more = [*text.split("\t"), "", ""]
        paths = [head, relation, *tails.split()]
        if len(paths) < 3 or not all(path.startswith(f"{SITE}/") for path in paths):
            raise ValueError(f"expected a subject, a relation and objects, each under {SITE}")
        if any(more):
            spool.ledger.note(f"{source.name}: the columns after the third were not loaded.")
        head, relation, *objects = (path.removeprefix(SITE) for path in paths)
        yield from (Statement(line, head, relation, tail) for tail in objects)

    statements.read_lines(source, spool, parse)


def retype(table: pa.Table) -> pa.Table:
    """Mend the dump's triples: web pages are text, bare numbers are numbers, keys are unescaped."""
    if not some(is_freebase := pc.starts_with(table["relation"], FREEBASE)):
        return table
    table, others = split(table, is_freebase)
    object, kind = table["object"], table["kind"]
    is_key = map_distinct(table["relation"], lambda iri: bool(re.search(KEYS, iri)), pa.bool_())
    is_bare = pc.and_(pc.equal(kind, literals.TEXT), pc.equal(table["language"], ""))
    may_be_typed = pc.match_substring_regex(object, r"^(-?[0-9.]+|true|false)$")
    doubtful = pc.and_(pc.and_not(is_bare, is_key), may_be_typed)
    kind = pc.coalesce(map_distinct(pc.if_else(doubtful, object, None), literals.guess), kind)
    is_page = pc.and_not(pc.equal(kind, literals.ENTITY), pc.starts_with(object, FREEBASE))
    escaped = pc.if_else(pc.and_(is_key, pc.match_substring(object, "$")), object, None)
    object = pc.coalesce(map_distinct(escaped, _unescape), object)
    table = with_columns(table, object=object, kind=pc.if_else(is_page, literals.TEXT, kind))
    return pa.concat_tables([table, others])


def _unescape(key: str) -> str:
    return literals.unescape(re.sub(r"\$([0-9A-F]{4})", r"\\u\1", key))
