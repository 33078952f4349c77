"""What the publishers' terms mean, and the one spelling that each id gets across formats."""

import re
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.loaders.arrays import map_distinct, some

NAME, DESCRIPTION, ALIASES, TYPES = NAMING = ("name", "description", "aliases", "types")

ROLES = {
    **dict.fromkeys(("skos:prefLabel", "rdfs:label", "schema:name", "/type/object/name"), NAME),
    **dict.fromkeys(("skos:altLabel", "schema:alternateName", "/common/topic/alias"), ALIASES),
    **dict.fromkeys(
        ("schema:description", "rdfs:comment", "/common/topic/description", "hasGloss"), DESCRIPTION
    ),
}
"""The predicates that name or describe an entity. Of two names, the earlier predicate's wins."""

TYPING = ("rdf:type", "P31", "/type/object/type")
"""The relations whose tails are an entity's types."""

LOOSE_TYPING = (*TYPING, "type", "IsA", "isa", "is_a", "is a", "instance_of", "instance of")
"""The relations that a subset by type goes by."""

STARTS = ("P580", "occursSince", "schema:startDate")
ENDS = ("P582", "occursUntil", "schema:endDate")
POINTS = ("P585", "onDate")
DATING = STARTS + ENDS + POINTS
"""The predicates that date the fact that they are said of."""

PREFIXES = {
    "rdf:": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs:": "http://www.w3.org/2000/01/rdf-schema#",
    "owl:": "http://www.w3.org/2002/07/owl#",
    "skos:": "http://www.w3.org/2004/02/skos/core#",
    "xsd:": "http://www.w3.org/2001/XMLSchema#",
    "schema:": "http://schema.org/",
}
WIKIDATA = "http://www.wikidata.org/"
FREEBASE = "http://rdf.freebase.com/"
YAGO = "http://yago-knowledge.org/resource/"
NO_BASE = "http://kgplatform.invalid/"
"""The base of a Turtle file that declares none."""
OURS = "urn:kgplatform:id:"
"""Where an export puts the ids that are not IRIs."""
OUR_GUESSES = "urn:kgplatform:guess:"
"""Where an export puts the predicates of guesses, which no reader can then take for facts."""

SHORTENED = {namespace: prefix for prefix, namespace in PREFIXES.items()} | {
    "https://schema.org/": "schema:",
    f"{WIKIDATA}entity/": "",
    f"{WIKIDATA}prop/direct/": "",
    YAGO: "",
    NO_BASE: "",
}
_ANY_KNOWN = f"^({'|'.join(map(re.escape, (*SHORTENED, FREEBASE, OURS)))})"


def shorten(iris: pa.Array) -> pa.Array:
    """Spell IRIs as their publishers' other formats do: `Q42`, `/m/0282x`, `rdf:type`."""
    ids = iris
    if not some(pc.match_substring_regex(iris, _ANY_KNOWN)):
        return ids
    for namespace, prefix in SHORTENED.items():
        if some(inside := pc.starts_with(iris, namespace)):
            short = pc.utf8_replace_slice(iris, 0, len(namespace), prefix)
            ids = pc.if_else(pc.and_(inside, pc.not_equal(iris, namespace)), short, ids)
    if some(inside := pc.starts_with(iris, FREEBASE)):
        paths = pc.replace_substring(iris, f"{FREEBASE}ns/", "/")
        paths = pc.replace_substring(paths, FREEBASE, "/")
        ids = pc.if_else(inside, pc.replace_substring(paths, ".", "/"), ids)
    if some(inside := pc.starts_with(iris, OURS)):
        ids = pc.if_else(inside, map_distinct(iris, lambda iri: unquote(iri[len(OURS) :])), ids)
    return ids


def spellings(terms: tuple[str, ...]) -> list[str]:
    """The terms that a user typed, and the ids that they become when a dump is read."""
    bare = [re.sub(r"^<(.*)>$|^(?:wdt?:|yago:|/r/)(.*)", r"\1\2", term) for term in terms]
    mids = [re.sub(r"^([mg])\.(\w+)$", r"/\1/\2", term) for term in bare]
    return list({*terms, *mids, *shorten(pa.array(bare, pa.string())).to_pylist()})
