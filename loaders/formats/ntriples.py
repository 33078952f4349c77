"""N-Triples. Ordinary lines are cut up in columns, and pyoxigraph judges all the others."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph

from kgplatform.loaders.arrays import map_distinct, rows_of, some
from kgplatform.loaders.formats import rdf, statements
from kgplatform.loaders.languages import Languages
from kgplatform.loaders.ledger import Ledger
from kgplatform.loaders.literals import ENTITY, TEXT
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import Spool

THREADS = 2
IRI = r'<[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"{}|^`\\]*>'
NODE = rf"(?:{IRI}|_:[A-Za-z0-9]+)"
# Only the escapes that JSON shares, surrogates aside, so that a JSON decoder can undo them.
ESCAPE = r'\\[tbnrf"\\]|\\u(?:[0-9A-CEFa-cef][[:xdigit:]]|[Dd][0-7])[[:xdigit:]]{2}'
STRING = rf'"(?:[^"\\\x00-\x1f]|{ESCAPE})*"'
DATATYPE = r"<http://www\.(?:w3\.org/2001/XMLSchema|opengis\.net/ont/geosparql)#[A-Za-z]+>"
LITERAL = rf"{STRING}(?:@[A-Za-z]{{1,8}}(?:-[A-Za-z0-9]{{1,8}})*|\^\^{DATATYPE})?"
ORDINARY = rf"^{NODE}[ \t]{IRI}[ \t](?:{NODE}|{LITERAL})[ \t]\.$"


def recognise(source: Source) -> bool:
    if source.suffix in (".nt", ".ntriples"):
        return True
    return source.most_lines_match(r"(<\w+:[^>]*>|_:\S+)\s*<\w+:[^>]*>\s*[<_\"].*\.\s*$")


def read(source: Source, spool: Spool) -> None:
    loader, ledger = rdf.Loader(source, spool), spool.ledger
    # Arrow's kernels use one core each and release Python's lock.
    with ThreadPoolExecutor(THREADS) as pool:
        for lines in source.lines():
            size = -(-len(lines) // THREADS) or 1
            shares = [lines.slice(first, size) for first in range(0, len(lines), size)]
            results = list(pool.map(partial(cut, languages=spool.languages), shares))
            if results:
                triples, others = map(pa.concat_tables, zip(*results, strict=True))
                foreign = len(lines) - len(triples) - len(others)
                ledger.read += foreign
                ledger.skip(foreign, statements.OTHER_LANGUAGES)
                loader.add(triples.combine_chunks())
                loader.add_quads(_parse(others, ledger))


def cut(lines: pa.Table, languages: Languages) -> tuple[pa.Table, pa.Table]:
    """`rdf.TRIPLES` from the ordinary lines in wanted languages, and the unusual lines."""
    text = lines["text"].combine_chunks()
    is_ordinary = pc.match_substring_regex(text, ORDINARY)
    wanted = is_ordinary
    if languages.restricted:  # most of a dump, and so worth leaving before it is cut up
        endings = pc.binary_slice(text.cast(pa.binary()), -16)
        tag = pc.struct_field(pc.extract_regex(endings, r'"@(?P<tag>[\w-]+)[ \t]\.$'), "tag")
        allowed = map_distinct(tag, lambda tag: languages.allows(tag.decode()), pa.bool_())
        wanted = pc.and_(is_ordinary, pc.fill_null(allowed, True))
    terms = pc.ascii_split_whitespace(text.filter(wanted), max_splits=2)
    head, relation, last = (pc.list_element(terms, i) for i in range(3))
    last = pc.ascii_rtrim(last, ". \t")
    object, suffix = pc.ascii_trim(last, "<>"), pa.repeat("<", len(last))
    if some(is_literal := pc.starts_with(last, '"')):
        parts = pc.split_pattern(last.filter(is_literal), '"', max_splits=1, reverse=True)
        values = _unescape(pc.utf8_replace_slice(pc.list_element(parts, 0), 0, 1, ""))
        object = pc.replace_with_mask(object, is_literal, values)
        suffix = pc.replace_with_mask(suffix, is_literal, pc.list_element(parts, 1))
    kind = map_distinct(suffix, lambda s: {"<": ENTITY, "^": rdf.kind_of(s[3:-1])}.get(s[:1], TEXT))
    language = map_distinct(suffix, lambda s: s[1:].lower() if s.startswith("@") else "")
    head, relation = pc.ascii_trim(head, "<>"), pc.ascii_trim(relation, "<>")
    columns = [lines["line"].filter(wanted), head, relation, object, kind, language]
    return pa.table(columns, schema=rdf.TRIPLES), lines.filter(pc.invert(is_ordinary))


def _unescape(texts: pa.Array) -> pa.Array:
    if not some(escaped := pc.match_substring(texts, "\\")):
        return texts
    joined = '","'.join(texts.filter(escaped).to_pylist())
    return pc.replace_with_mask(texts, escaped, pa.array(msgspec.json.decode(f'["{joined}"]')))


def _parse(lines: pa.Table, ledger: Ledger) -> Iterator[tuple[int, pyoxigraph.Quad]]:
    for line, text in rows_of(lines):
        try:
            quads = list(pyoxigraph.parse(text, pyoxigraph.RdfFormat.N_TRIPLES))
        except SyntaxError as error:
            ledger.read += 1
            ledger.reject(line, reason(error), text)
        else:
            yield from ((line, quad) for quad in quads)


def reason(error: SyntaxError) -> str:
    """The parser's complaint, without its position, which is not the position in the file."""
    return re.sub(r"^Parser error (at|between) line .*?: ", "", error.msg)[:300]
