"""Facts and properties as N-Triples."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import Literal, NamedNode

from kgplatform.loaders import spreadsheet, vocabulary
from kgplatform.loaders.arrays import among, map_distinct, split
from kgplatform.loaders.contents import Contents, Entities
from kgplatform.loaders.writers.common import Walk

PREDICATES = {"name": "rdfs:label", "aliases": "skos:altLabel", "description": "schema:description"}
# Ingest would read these back under another spelling, or take them for a dump's own structure.
RESPELLED = (
    *vocabulary.SHORTENED,
    vocabulary.WIKIDATA,
    vocabulary.FREEBASE,
    "urn:kgplatform:",
    "http://wikiba.se/",
)


def write(contents: Contents, path: Path) -> list[str]:
    walk, guesses = Walk(contents), 0
    walk.left_out["relations' names"] += sum(bool(relation.name) for relation in walk.relations)
    with path.open("wb") as file:
        for batch in walk.entities():
            file.write("".join(_properties(batch)).encode())
        for edges in walk.edges():
            edges, others = split(edges, among(edges["status"], ("fact", "predicted")))
            walk.left_out["held-out examples and rejected guesses"] += len(others)
            walk.count_details(edges)
            is_guess = pc.equal(edges["status"], "predicted")
            guesses += len(edges.filter(is_guess))
            head, relation, tail = (
                map_distinct(edges[n], iri) for n in ("head", "relation", "tail")
            )
            relation = pc.if_else(is_guess, map_distinct(edges["relation"], _guess), relation)
            file.write(spreadsheet.joined([head, relation, tail, pa.repeat(".", len(edges))], " "))
    note = f"Guesses have predicates of their own, under {vocabulary.OUR_GUESSES}."
    return walk.sentences() + [note] * bool(guesses)


def iri(id: str) -> str:
    """An id as an IRI that ingest reads back as the same id."""
    prefix, colon, name = id.partition(":")
    namespace = vocabulary.PREFIXES.get(prefix + colon) if name else None
    if namespace or (re.match(r"\w+://|urn:|mailto:", id) and not id.startswith(RESPELLED)):
        try:
            return str(NamedNode(namespace + name if namespace else id))
        except ValueError:
            pass
    return f"<{vocabulary.OURS}{quote(id)}>"


def _guess(relation: str) -> str:
    return f"<{vocabulary.OUR_GUESSES}{quote(relation)}>"


def _properties(batch: Entities) -> Iterator[str]:
    for id, properties in zip(batch.ids, batch.properties, strict=True):
        subject = iri(id) if properties else ""
        for key, values in properties.items():
            predicate = iri(PREDICATES.get(key, key))
            yield from (f"{subject} {predicate} {Literal(value)} .\n" for value in values)
