"""What N-Triples and Turtle share: from RDF's terms to statements."""

import hashlib
from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from kgplatform.loaders import literals, vocabulary
from kgplatform.loaders.arrays import among, from_rows, some, split, with_columns
from kgplatform.loaders.formats import freebase, metafacts, statements, wikidata_rdf
from kgplatform.loaders.source import SAMPLE_BYTES, Source
from kgplatform.loaders.spool import Spool

TRIPLES = pa.schema(list(statements.SCHEMA)[:6])
"""Line, head, relation, object, kind and language, with IRIs in full and blank nodes as `_:b`."""

REIFIES = f"{vocabulary.PREFIXES['rdf:']}reifies"
YAGO_LINKS = (
    "schema:url",
    "schema:sameAs",
    "schema:image",
    "schema:logo",
    "schema:mainEntityOfPage",
)


def kind_of(datatype: str) -> str:
    if datatype.startswith(vocabulary.YAGO):  # a unit, such as yago:Meter
        return literals.NUMBER
    namespace, _, name = datatype.partition("#")
    is_xsd = f"{namespace}#" == vocabulary.PREFIXES["xsd:"]
    return literals.xsd_kind(name) if is_xsd else literals.TEXT


class Loader:
    """Takes one file's triples, batch by batch."""

    def __init__(self, source: Source, spool: Spool) -> None:
        self._spool = spool
        # Blank nodes belong to their file, which is known by its content so that it may be moved.
        size = source.size if len(source.sample) == SAMPLE_BYTES else 0
        self._scope = f"_:{hashlib.sha256(b'%d ' % (size or 0) + source.sample).hexdigest()[:12]}."
        self._wikidata = wikidata_rdf.Sorter(source, spool)
        self._is_yago = vocabulary.YAGO in source.text

    def add_quads(
        self, quads: Iterable[tuple[int | None, Quad]], label: Callable[[str], str] = str
    ) -> None:
        """Load what the parser gave, each with its line. `label` renames blank nodes."""

        def term(node: NamedNode | BlankNode | Literal | Triple) -> tuple[str, str, str]:
            if isinstance(node, NamedNode):
                return node.value, literals.ENTITY, ""
            if isinstance(node, Literal):
                return node.value, kind_of(node.datatype.value), node.language or ""
            if isinstance(node, BlankNode):
                return f"_:{label(node.value)}", literals.ENTITY, ""
            return "", literals.TEXT, ""

        rows, mentions, keys, nested = [], [], [], 0
        for line, quad in quads:
            subject, predicate, object = term(quad.subject)[0], quad.predicate.value, quad.object
            if not isinstance(object, Triple):
                rows.append((line, subject, predicate, *term(object)))
            elif predicate == REIFIES:
                keys.append(subject)
                triple = (term(object.subject)[0], object.predicate.value, *term(object.object))
                mentions.append((line, *triple))
                # Turtle implies this triple within another statement; N-Triples gives it a line.
                nested += line is not None
            else:
                nested += 1
        self._spool.ledger.read += nested
        self._spool.ledger.skip(nested, "triples whose object is a triple")
        if keys:
            table = self._spelled(from_rows(mentions, TRIPLES))
            table = with_columns(table, key=self._ids(pa.array(keys)))
            metafacts.add_keys(table, self._spool, asserted=False)
        self.add(from_rows(rows, TRIPLES))

    def add(self, table: pa.Table) -> None:
        """Load `TRIPLES`."""
        if not len(table):
            return
        self._spool.ledger.read += len(table)
        guesses, table = split(table, pc.starts_with(table["relation"], vocabulary.OUR_GUESSES))
        self._spool.ledger.skip(len(guesses), "exported guesses, which only Parquet brings back")
        table = freebase.retype(self._wikidata.sort(table))
        table = self._spelled(table)
        if self._is_yago:
            is_link = among(table["relation"], YAGO_LINKS)
            table = with_columns(table, kind=pc.if_else(is_link, literals.TEXT, table["kind"]))
        statements.add(table, self._spool)

    def _spelled(self, table: pa.Table) -> pa.Table:
        is_entity = pc.equal(table["kind"], literals.ENTITY)
        relations = pc.dictionary_encode(table["relation"].combine_chunks())
        return with_columns(
            table,
            head=self._ids(table["head"]),
            relation=vocabulary.shorten(relations.dictionary).take(relations.indices),
            object=pc.if_else(is_entity, self._ids(table["object"]), table["object"]),
        )

    def _ids(self, terms: pa.Array) -> pa.Array:
        ids = vocabulary.shorten(terms)
        if some(is_blank := pc.starts_with(terms, "_:")):
            return pc.if_else(is_blank, pc.utf8_replace_slice(terms, 0, 2, self._scope), ids)
        return ids
