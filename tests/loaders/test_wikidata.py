"""One revision of an item, written out in each of Wikidata's three formats."""

import json

import pytest

from kgplatform.errors import KGPlatformError
from tests.loaders.helpers import edge, load, public


def snak(type, value):
    return {"snaktype": "value", "datavalue": {"type": type, "value": value}}


def item(number):
    return snak("wikibase-entityid", {"entity-type": "item", "numeric-id": number})


def time(text, precision, calendar="Q1985727"):
    model = f"http://www.wikidata.org/entity/{calendar}"
    return snak(
        "time", {"time": f"{text}T00:00:00Z", "precision": precision, "calendarmodel": model}
    )


def claim(mainsnak, rank="normal", **qualifiers):
    return {"mainsnak": mainsnak, "rank": rank, "qualifiers": qualifiers or []}


def terms(**texts):
    return {language: {"language": language, "value": text} for language, text in texts.items()}


ENTITIES = [
    {
        "id": "Q1",
        "labels": terms(en="Caesar", de="Cäsar"),
        "descriptions": terms(en="general"),
        "aliases": {"en": [{"language": "en", "value": "Julius"}]},
        "claims": {
            "P31": [claim(item(5))],
            "P39": [
                claim(item(2), P580=[time("-0059-00-00", 9)], P582=[time("-0058-00-00", 9)]),
                claim(item(2), "preferred", P585=[time("-0048-00-00", 9), time("-0100-00-00", 7)]),
                claim(item(3), "deprecated"),
            ],
            "P570": [claim(time("-00000000044-03-15", 11, "Q1985786"))],
            "P18": [claim(snak("string", "A bust.jpg"))],
            "P2048": [claim(snak("quantity", {"amount": "+1.7"}))],
            "P22": [claim({"snaktype": "somevalue"})],
            "P40": [claim({"snaktype": "novalue"})],
        },
    },
    {"id": "Q2", "labels": terms(mul="Consul", fr="consul"), "aliases": [], "claims": []},
    {"id": "Q5", "labels": terms(en="human")},
    {"id": "P39", "labels": terms(en="position held")},
]
JSON = "[\n" + ",\n".join(map(json.dumps, ENTITIES)) + "\n]\n"

PATHS = {"wd": "entity", "s": "entity/statement", "v": "value", "wdt": "prop/direct", "p": "prop"}
PATHS |= {"ps": "prop/statement", "psv": "prop/statement/value", "pq": "prop/qualifier"}
PATHS |= {"pqv": "prop/qualifier/value", "wdno": "prop/novalue"}
TRUTHY = """
@prefix wikibase: <http://wikiba.se/ontology#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix schema: <http://schema.org/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix file: <http://commons.wikimedia.org/wiki/Special:FilePath/> .
wd:Q1 a wikibase:Item, wdno:P40 ; rdfs:label "Caesar"@en, "Cäsar"@de ; schema:name "Caesar"@en ;
    schema:description "general"@en ; skos:altLabel "Julius"@en ;
    wdt:P31 wd:Q5 ; wdt:P39 wd:Q2 ; wdt:P570 "-0043-03-13T00:00:00Z"^^xsd:dateTime ;
    wdt:P18 file:A%20bust.jpg ; wdt:P2048 "+1.7"^^xsd:decimal ; wdt:P22 _:unknown .
<https://en.wikipedia.org/wiki/Caesar> a schema:Article ; schema:about wd:Q1 ; schema:name "C"@en .
wd:Q2 rdfs:label "Consul"@mul, "consul"@fr . wd:Q5 rdfs:label "human"@en .
wd:P39 rdfs:label "position held"@en ; wikibase:directClaim wdt:P39 .
"""
TRUTHY = (
    "".join(f"@prefix {p}: <http://www.wikidata.org/{x}/> .\n" for p, x in PATHS.items()) + TRUTHY
)
FULL = f"""{TRUTHY}
wd:Q1 p:P31 s:a ; p:P39 s:b, s:c, s:d ; p:P570 s:e ;
    p:P18 s:f ; p:P2048 s:g ; p:P22 s:h ; p:P40 s:i .
s:a ps:P31 wd:Q5 ; wikibase:rank wikibase:NormalRank .
s:b ps:P39 wd:Q2 ; pq:P580 "-0058-01-01T00:00:00Z"^^xsd:dateTime ; pqv:P580 v:a ; pqv:P582 v:b ;
    pq:P1365 wd:Q9 .
s:c ps:P39 wd:Q2 ; pqv:P585 v:c, v:d .
s:d ps:P39 wd:Q3 ; wikibase:rank wikibase:DeprecatedRank .
s:e ps:P570 "-0043-03-13T00:00:00Z"^^xsd:dateTime ; psv:P570 v:e .
s:f ps:P18 file:A%20bust.jpg . s:g ps:P2048 "+1.7"^^xsd:decimal ; psv:P2048 v:f .
s:h ps:P22 <http://www.wikidata.org/.well-known/genid/1> . s:i a wdno:P40 .
""" + "".join(
    f'v:{node} wikibase:timeValue "{day}T00:00:00Z"^^xsd:dateTime ; wikibase:timePrecision {p} .\n'
    for node, day, p in [
        ("a", "-0058-01-01", 9),
        ("b", "-0057-01-01", 9),
        ("c", "-0047-01-01", 9),
        ("d", "-0100-01-01", 7),
        ("e", "-0043-03-13", 11),
    ]
)


def test_json(file):
    graph = load(file(JSON))
    century = {"start": -1000000, "end": -1000000, "start_precision": 7, "end_precision": 7}
    assert graph.edges == {
        edge("Q1", "P31", "Q5"),
        edge("Q1", "P39", "Q2", start=-580000, end=-570000),
        edge("Q1", "P39", "Q2", start=-470000, end=-470000),
        edge("Q1", "P39", "Q2", **century),
    }
    assert graph.entities["Q1"] == {
        "name": ["Caesar"],
        "description": ["general"],
        "aliases": ["Julius"],
        "types": ["human"],
        "P570": [-43 * 10000 + 313],  # the Ides of March, by the Gregorian calendar
        "P18": ["A bust.jpg"],
        "P2048": [1.7],
    }
    assert graph.entities["Q2"] == {"name": ["Consul"]}
    assert graph.relations["P39"].name == "position held"


@pytest.mark.parametrize("text", [JSON, FULL], ids=["json", "turtle"])
def test_statements_without_a_usable_value_are_counted(file, text):
    notes = load(file(text)).notes
    assert all(
        f"{kind} statements: 1." in notes for kind in ("deprecated", "no-value", "unknown-value")
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"languages": ["fr", "de"]},
        {"languages": ["all"]},
        {"relations": ["P39", "P570"]},
        {"relations": ["position held"]},
        {"types": ["Q5"]},
        {"only": ["Q2"]},
        {"since": "-0050"},
    ],
    ids=str,
)
def test_full_turtle_gives_the_same_graph_as_json(file, options):
    assert load(file(FULL), **options) == load(file(JSON), **options)


def test_truthy_gives_the_undated_best_rank_part(file):
    truthy, full = load(file(TRUTHY)), load(file(JSON))
    assert truthy.edges == {edge(*triple) for triple in full.triples}
    assert truthy.entities == full.entities


def test_json_in_other_layouts(file):
    graph = load(file(JSON))
    served = {"entities": {entity["id"]: entity for entity in ENTITIES}}
    lines = "\n".join(map(json.dumps, ENTITIES))
    for text in (json.dumps(ENTITIES, indent=1), json.dumps(ENTITIES), json.dumps(served), lines):
        assert load(file(text)) == graph


def test_a_bad_entity_costs_only_itself_and_a_cut_one_is_an_error(file):
    graph = load(file(JSON.replace('{"id": "Q2"', '{"id": Q2')))
    assert (graph.bad_lines, len(graph.edges)) == ([3], 4)
    with pytest.raises(KGPlatformError, match="cut short"):
        load(file(JSON[:-20]))


def test_a_subset_of_a_real_dump_is_part_of_the_whole():
    path = public("dumps/wikidata-json/latest-all-head50.json.gz")
    whole, part = load(path), load(path, relations=["P17"])
    assert part.edges == {row for row in whole.edges if row[1] == "P17"}
    assert part.counts["read"] <= whole.counts["read"]
