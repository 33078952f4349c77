import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform import KGPlatformError
from kgplatform.store import edges, writer
from tests import processes
from tests.graphs import facts, guesses, random_facts, stored, stored_edges, stored_nodes, triples

AWKWARD = [
    "007",
    "1e5",
    "NA",
    "a`b",
    "\\u0060",
    "x'}) DETACH DELETE n //",
    "東京",
    "$head",
    "Entity",
]


def counts(result):
    return [result[name] for name in ("read", "loaded", "duplicate", "filtered", "rejected")]


def test_a_second_ingest_adds_nothing(db, graph):
    rows = facts("a knows b", "b knows c", "a knows b")
    assert counts(graph.ingest(rows)) == [3, 2, 1, 0, 0]
    before = stored(db, graph)
    assert counts(graph.ingest(rows)) == [3, 0, 3, 0, 0]
    assert stored(db, graph) == before
    assert before == (
        [{"id": id, "name": id} for id in "abc"],
        [("a", "knows", "b", {}), ("b", "knows", "c", {})],
    )


@settings(max_examples=12)
@given(
    st.lists(
        st.lists(st.tuples(*[st.sampled_from(AWKWARD)] * 3), min_size=1), min_size=1, max_size=3
    )
)
def test_any_series_of_ingests_gives_their_union(db, new_graph, parts):
    graph = new_graph()
    loaded = sum(graph.ingest(facts(*part))["loaded"] for part in parts)
    union = {row for part in parts for row in part}
    assert sorted(edge[:3] for edge in stored_edges(db, graph)) == sorted(union)
    assert loaded == graph.info()["facts"] == len(union)


def test_batch_sizes_do_not_matter(db, graph, monkeypatch):
    monkeypatch.setattr(edges, "READ_CHUNK", 70)
    monkeypatch.setattr(edges, "WRITE_CHUNK", 30)
    monkeypatch.setattr(writer, "ENTITY_CHUNK", 16)
    rows = pd.concat([random_facts(200, 50), facts(*[f"hub has e{i}" for i in range(150)])])
    graph.ingest(rows[::2])
    assert graph.ingest(rows)["loaded"] == len(rows) // 2
    assert [edge[:3] for edge in stored_edges(db, graph)] == sorted(triples(rows))
    assert len(graph.snapshot().facts) == len(rows)


def test_the_same_triple_in_two_periods_is_two_facts(db, graph):
    rows = facts(
        ("a", "leads", "b", "1990", "1994-05"),
        ("a", "leads", "b", "2001", None),
        columns=["start", "end"],
    )
    graph.ingest(rows)
    assert graph.ingest(rows)["loaded"] == 0
    assert [edge[3] for edge in stored_edges(db, graph)] == [
        {"start": 19900000, "end": 19940500},
        {"start": 20010000},
    ]


def test_a_new_weight_replaces_the_old(db, graph):
    for weight in (1.0, 2.5):
        graph.ingest(facts(("a", "r", "b", weight), columns=["weight"]))
    graph.ingest(facts("a r b"))
    assert stored_edges(db, graph) == [("a", "r", "b", {"weight": 2.5})]


def test_values_add_up_over_ingests(db, graph, tmp_path):
    def statements(*pairs):
        path = tmp_path / "values.nt"
        path.write_text("".join(f'<x:a> <x:{key}> "{value}" .\n' for key, value in pairs))
        return path

    graph.ingest(statements(("nick", "Al")))
    assert counts(graph.ingest(statements(("nick", "Al"), ("nick", "Ali")))) == [2, 1, 1, 0, 0]
    [node] = stored_nodes(db, graph)
    assert ["Al", "Ali"] in node.values()


def test_users_names_do_not_collide_with_ours(db, graph):
    names = pd.DataFrame({"key": ["a"], "name": ["Ann"]}).rename(columns={"key": "id"})
    graph.ingest(facts("a PREDICTED b", "a PREDICTED_ b", "a HELD_OUT b"), entities=names)
    assert {edge[1] for edge in stored_edges(db, graph)} == {
        "PREDICTED_",
        "PREDICTED__",
        "HELD_OUT_",
    }
    info = graph.info()
    assert (info["facts"], info["predicted"], info["held_out"]) == (3, 0, 0)


def test_a_label_of_other_nodes_is_refused(db, graph):
    db.query(f"CREATE (:{graph.name} {{mine: true}})", write=True)
    with pytest.raises(KGPlatformError, match="did not load"):
        graph.ingest(facts("a r b"))
    with pytest.raises(KGPlatformError, match="no graph called"):
        graph.drop()
    assert stored_nodes(db, graph) == [{"mine": True}]


@pytest.mark.parametrize("name", ["", "a`b", "a b", "x\\u0060", "films_text", "KgplatformRun"])
def test_a_name_that_cannot_be_a_graphs(db, name):
    with pytest.raises(KGPlatformError, match="cannot name a graph"):
        db.graph(name)


def test_a_graph_of_a_later_format_is_refused(db, graph):
    graph.ingest(facts("a r b"))
    change = "MATCH (g:KgplatformGraph {name: $name}) SET g.format = $format"
    db.query(change, {"name": graph.name, "format": 99}, write=True)
    with pytest.raises(KGPlatformError, match="Upgrade"):
        graph.info()
    db.query(change, {"name": graph.name, "format": 1}, write=True)


def test_drop_takes_one_graph_and_nothing_else(db, graph, new_graph):
    other = new_graph()
    other.ingest(facts("a r b"))
    constraints = len(db.query("SHOW CONSTRAINTS"))
    graph.ingest(facts("a r b"))
    run = graph.write_predictions(guesses(("b", "r", "a", 0.9)))["run"]
    graph.drop()
    assert stored(db, graph) == ([], [])
    assert graph.name not in set(db.graphs()["name"])
    assert run not in set(db.runs()["run"])
    assert len(db.query("SHOW CONSTRAINTS")) == constraints
    assert other.info()["facts"] == 1


def test_a_killed_ingest_is_finished_by_two_at_once(db, graph, tmp_path):
    rows = random_facts(200_000, 2000)
    rows.to_csv(tmp_path / "facts.csv", index=False)
    command = ["ingest", graph.name, tmp_path / "facts.csv", "--json"]
    killed = processes.start(*command)
    count = f"MATCH (:{graph.name})-[e]->() RETURN count(e)"
    processes.wait_until(lambda: db.query(count).iat[0, 0], killed)
    killed.kill()
    killed.communicate()

    racing = [processes.start(*command) for _ in range(2)]
    loaded = sorted(json.loads(processes.finish(process))["loaded"] for process in racing)
    assert loaded[0] == 0
    assert 0 < loaded[1] < len(rows)
    assert db.query(count).iat[0, 0] == len(graph.snapshot().facts) == len(rows)


def test_codex(db, graph, data):
    assert graph.ingest(data / "codex-s")["rejected"] == 0
    info = graph.info()
    assert [info[name] for name in ("entities", "facts", "held_out", "relations")] == [
        2034,
        32888,
        7310,
        42,
    ]
    snapshot = graph.snapshot()
    assert [len(snapshot.valid), len(snapshot.test), len(snapshot.test_negatives)] == [
        1827,
        1828,
        1828,
    ]
    assert snapshot.relations.names[snapshot.relations.numbers["P106"]] == "occupation"
    assert len(snapshot.entity_types) >= 2034


def test_real_dumps_load_once(graph, data):
    dumps = data / "dumps"
    sources = [
        dumps / "wikidata-json" / "latest-all-head50.json.gz",
        dumps / "yago2s" / "yagoLiteralFacts-h1k.tsv",
        dumps / "freebase" / "two-topics.nt",
        dumps / "conceptnet" / "assertions.csv",
    ]
    assert all(graph.ingest(source)["loaded"] for source in sources)
    assert graph.ingest(*sources)["loaded"] == 0
