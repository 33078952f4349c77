import pyoxigraph
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.contents import Relation
from kgplatform.loaders.export import export
from tests.loaders.helpers import Graph, Memory, edge, load

GUESS = edge("b", "r", "a", status="predicted", confidence=0.9, reason="by a rule", run="run-1")
GRAPH = Graph(
    {
        "a": {"name": ["Ann"], "types": ["person"], "age": [3]},
        "b": {},
        "=c": {},
        "alone": {"x": [1]},
    },
    {
        edge("a", "r", "b", start=19900000, weight=0.5),
        edge("a", "r", "=c", status="valid"),
        edge("b", "r", "=c", status="test", negative=True),
        edge("a", "r", "a", status="rejected", run="run-1"),
        GUESS,
    },
    {"r": Relation("r", "knows")},
)

awkward = st.sampled_from(["NA", "007", '"q"', "'=a", "-x", " a", "a\tb", "a\nb", "rdf:type"])
ids = awkward | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0\r"), min_size=1
)
kinds = (st.text(), st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.booleans())
properties = st.dictionaries(
    ids.filter(lambda key: key not in ("name", "description", "aliases", "types")),  # always text
    st.one_of(*(st.lists(kind, min_size=1, max_size=3, unique=True) for kind in kinds)),
    max_size=2,
)
details = st.fixed_dictionaries(
    {},
    optional={
        "status": st.sampled_from(["valid", "test", "predicted", "rejected"]),
        "start": st.sampled_from([-429685, 19900000, 20240229]),
        "weight": st.floats(allow_nan=False, allow_infinity=False),
        "confidence": st.floats(0, 1),
        "reason": ids,
    },
)


@st.composite
def graphs(draw):
    facts = draw(st.dictionaries(st.tuples(ids, ids, ids), details, min_size=1, max_size=5))
    entities = {id: draw(properties) for triple in facts for id in triple[::2]}
    edges = {edge(*triple, **more) for triple, more in facts.items()}
    return Graph(entities, edges, {triple[1]: Relation(triple[1]) for triple in facts})


def round_trip(graph, path):
    export(Memory(graph), path)
    return load(path, batch=3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(graphs())
def test_round_trips(tmp_path_factory, graph):
    folder = tmp_path_factory.mktemp("export")
    assert round_trip(graph, folder / "graph.parquet") == graph
    assert round_trip(graph, folder / "graph.tsv").edges == graph.edges
    if facts := {row[:3] for row in graph.edges if row[3] == "fact"}:
        assert round_trip(graph, folder / "graph.nt").triples == facts


def test_parquet_keeps_everything(tmp_path):
    assert export(Memory(GRAPH), tmp_path / "graph.parquet") == []
    assert load(tmp_path / "graph.parquet") == GRAPH


@pytest.mark.parametrize("name", ["graph.tsv", "graph.nt", "benchmark"])
def test_other_formats_say_what_they_leave_out_and_never_make_a_guess_a_fact(tmp_path, name):
    assert "Left out" in export(Memory(GRAPH), tmp_path / name)[0]
    assert {row[:3] for row in load(tmp_path / name).edges if row[3] == "fact"} == {("a", "r", "b")}


def test_tsv_holds_no_formula(tmp_path):
    export(Memory(GRAPH), tmp_path / "graph.tsv")
    assert "\t'=c\t" in (tmp_path / "graph.tsv").read_text()


def test_ntriples_is_valid_and_keeps_properties(tmp_path):
    export(Memory(GRAPH), path := tmp_path / "graph.nt")
    assert len(list(pyoxigraph.parse(path=path))) == 6
    assert load(path).entities["a"] == GRAPH.entities["a"]


def test_benchmark_layout(tmp_path):
    graph = round_trip(GRAPH, tmp_path / "set")
    assert (tmp_path / "set/train.txt").read_text() == "a\tr\tb\n"
    assert {row[:5] for row in graph.edges} == {row[:5] for row in GRAPH.edges}
    assert graph.entities["a"] == {"name": ["Ann"], "types": ["person"]}
    assert graph.relations == GRAPH.relations
    with pytest.raises(KGPlatformError, match="in the way"):
        export(Memory(GRAPH), tmp_path / "set")


def test_a_failed_export_leaves_nothing(tmp_path):
    graph = Graph({"a\tb": {}}, {edge("a\tb", "r", "a\tb")}, {"r": Relation("r")})
    with pytest.raises(KGPlatformError, match="tab or a line break"):
        export(Memory(graph), tmp_path / "set")
    with pytest.raises(KGPlatformError, match="--format"):
        export(Memory(graph), tmp_path / "graph.xyz")
    assert not list(tmp_path.iterdir())
