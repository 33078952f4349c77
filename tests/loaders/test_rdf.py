import pyarrow as pa
import pyoxigraph
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import readers
from kgplatform.errors import KGPlatformError
from kgplatform.loaders import source
from kgplatform.loaders.formats import ntriples
from kgplatform.loaders.languages import Languages
from tests.loaders.helpers import edge, load, public

PREFIXES = """@prefix : <x:> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . PREFIX schema: <https://schema.org/>
"""
TURTLE = f'''{PREFIXES}
:a a :Person ; rdfs:label "Ann"@en, "Anne"@fr ; :knows :b ;
   :age 10, 9 ; :height 1.5, 2 ; :code "007" ; :alive true ; :big 99999999999999999999 ;
   :born "-0043-03-15"^^xsd:date ; :seen "2020-01-02T10:30:00Z"^^xsd:dateTime ;
   :mixed 1, "one" ; :poem """Roses.
   Violets.
""" .
:b rdfs:label "Bé"@fr . :Person rdfs:label "person" .
'''


def as_ntriples(turtle: str) -> bytes:
    quads = pyoxigraph.parse(turtle, pyoxigraph.RdfFormat.TURTLE)
    return pyoxigraph.serialize(quads, format=pyoxigraph.RdfFormat.N_TRIPLES)


def test_literals_become_typed_properties(file):
    graph = load(file(TURTLE))
    assert graph.triples == {("x:a", "rdf:type", "x:Person"), ("x:a", "x:knows", "x:b")}
    assert graph.entities["x:a"] == {
        "name": ["Ann"],
        "types": ["person"],
        "x:age": [9, 10],
        "x:height": [1.5, 2.0],
        "x:code": ["007"],
        "x:alive": [True],
        "x:big": ["99999999999999999999"],
        "x:born": [-43 * 10000 + 315],
        "x:seen": ["2020-01-02T10:30:00Z"],
        "x:mixed": ["1", "one"],
        "x:poem": ["Roses.\n   Violets.\n"],
    }
    assert load(file(as_ntriples(TURTLE))) == graph


@pytest.mark.parametrize("spell", [str, as_ntriples])
def test_languages(file, spell):
    path = file(spell(TURTLE))
    assert load(path).entities["x:b"] == {"name": ["Bé"]}
    assert load(path, languages="en").entities["x:b"] == {}
    both = load(path, languages=["fr", "en"]).entities["x:a"]
    assert (both["name"], both["aliases"]) == (["Anne"], ["Ann"])


def test_turtle_reads_the_same_in_blocks_of_any_size(file, monkeypatch):
    whole = load(path := file(TURTLE * 3))
    monkeypatch.setattr(source, "SAMPLE_BYTES", 50)
    monkeypatch.setattr(source, "BLOCK_BYTES", 13)
    assert load(path) == whole


def test_blank_nodes_belong_to_their_file_and_are_the_same_each_time(file):
    one = file(f"{PREFIXES}_:b :r :a . [] :r [ :r :c ] .", "one.ttl")
    other = file("_:b <x:r> <x:a> .\n", "other.nt")
    graph = load(one, other)
    assert (len(graph.edges), len(graph.entities)) == (4, 6)
    assert load(other, one) == graph


def test_a_bad_ntriples_line_costs_only_itself(file):
    graph = load(file("<x:a> <x:r> <x:b> .\n<x:a b> <x:r> <x:c> .\n# note\n<x:a>  <x:r> <x:d>.\n"))
    assert {row[2] for row in graph.triples} == {"x:b", "x:d"}
    assert graph.bad_lines == [2]


@pytest.mark.parametrize(
    ("body", "bad_lines", "tails"),
    [
        (":a :r :b ;\n :r <x:no good> ;\n :r :c .\n:a :r :d .\n", [4], "bcd"),
        (":a :r :b ,\n <x:no good> ,\n :c .\n:a :r :d .\n", [4], "bcd"),
        (':a :r "open ;\n :r :b ;\n :r :c .\n:a :r :d .\n', [3], "bcd"),
        (":a :r :b .\n:a :r :x\n:a :r :c .\n:a :r :d .\n", [4], "bcd"),
        (":a :r :b ;\n :r <x:open\n:a :r :c ;\n :r :d .\n", [4], "bcd"),
        (":a :r :b .\nno:a :r :x .\n:a :r :c, :d .", [4], "bcd"),
        (":a :r :b, :c, :d .\n<x:no good> :r :x ;\n :r :y .\n", [4, 4], "bcd"),
    ],
)
def test_a_bad_turtle_line_costs_only_itself(file, body, bad_lines, tails):
    graph = load(file(PREFIXES + body))
    assert graph.triples == {("x:a", "x:r", f"x:{tail}") for tail in tails}
    assert graph.bad_lines == bad_lines


@pytest.mark.parametrize(
    "text", [f"{PREFIXES}:a :r :b .\n:a :r :c ;\n", "<x:a> <x:r> <x:b> .\n<x:a> <x:r> <x:"]
)
def test_cut_short(file, text):
    with pytest.raises(KGPlatformError, match="cut short"):
        load(file(text))


def test_rdf_star_dates_facts_and_asserts_none(file):
    year = '"{}"^^xsd:gYear'.format
    text = f"""{PREFIXES}
    << :a :r :b >> schema:endDate {year(1985)} .
    << :a :r :b >> schema:startDate {year(1980)} .
    << :a :r :b >> schema:startDate {year(1970)} .
    << :a :r :b >> schema:endDate {year(1980)} .
    :a :r :b .
    :a :r :c {{| schema:startDate {year(2000)} ; :source :d |}} .
    << :a :r :rumour >> schema:startDate {year(1999)} .
    """
    graph = load(file(text))
    assert graph.edges == {
        edge("x:a", "x:r", "x:b", start=19700000, end=19800000),
        edge("x:a", "x:r", "x:b", start=19800000, end=19850000),
        edge("x:a", "x:r", "x:c", start=20000000),
    }
    assert set(graph.entities) == {"x:a", "x:b", "x:c"}
    assert load(file(as_ntriples(text))) == graph


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from([*'a ."<>@^é\t', "\\\\", '\\"', "\\n", "\\u00e9", "\\uD800", "\\x"])),
    st.sampled_from(["", "@en-GB", "^^<http://www.w3.org/2001/XMLSchema#string>"]),
)
def test_the_fast_path_agrees_with_the_parser(pieces, suffix):
    line = f'<x:a> <x:r> "{"".join(pieces)}"{suffix} .'
    triples, unusual = ntriples.cut(pa.table({"line": [1], "text": [line]}), Languages([]))
    assert len(triples) + len(unusual) == 1
    for row in triples.to_pylist():
        (quad,) = pyoxigraph.parse(line, pyoxigraph.RdfFormat.N_TRIPLES)
        assert (row["object"], row["language"]) == (quad.object.value, quad.object.language or "")


def test_w3c_suites():
    score = readers.w3c(public(""))
    assert (score["total"], score["failed"]) == (515, [])
