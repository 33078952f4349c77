import pytest

from kgplatform import KGPlatformError
from tests.graphs import facts, guesses


@pytest.fixture
def labels(db, graph):
    """The user's own nodes, with properties and a relationship type that look like ours."""
    person, film = f"Person {graph.name}", f"Film{graph.name}"
    db.query(
        f"""
        CREATE (ann:`{person}` {{name: 'Ann', id: 5, born: date('1970-01-02')}}),
               (bob:`{person}` {{name: 'Bob'}}),
               (alien:{film} {{code: 7, name: 'Alien'}}),
               (ann)-[:ACTED_IN {{start: date('1979-01-01'), weight: 'heavy'}}]->(alien),
               (bob)-[:REJECTED]->(alien),
               (bob)-[:LIVES_IN]->(:Elsewhere)
        """,
        write=True,
    )
    return person, film


def everything(db, labels):
    query = """
        MATCH (n) WHERE labels(n)[0] IN $labels
        RETURN n, [(n)-[e]->() | e] AS edges ORDER BY n.name
    """
    return db.query(query, {"labels": list(labels)}).to_dict("records")


def test_an_attached_graph_works_like_any_other_and_stays_as_it_was(db, graph, labels, tmp_path):
    person, film = labels
    before, indexes = (
        everything(db, labels),
        len(db.query("SHOW INDEXES YIELD name WHERE name CONTAINS 'attached'")),
    )
    info = graph.attach(f"{person}:name", f"{film}:code")
    assert (info["entities"], info["facts"], info["rejected"]) == (3, 2, 0)
    snapshot = graph.snapshot()
    assert snapshot.entities.ids == [f"{film}:7", f"{person}:Ann", f"{person}:Bob"]
    assert snapshot.entities.names == ["Alien", "Ann", "Bob"]
    assert snapshot.relations.ids == ["ACTED_IN", "REJECTED"]

    guess = guesses((f"{person}:Bob", "ACTED_IN", f"{film}:7", 0.9))
    run = graph.write_predictions(guess)["run"]
    assert db.accept(run)["accepted"] == 1
    assert graph.info()["facts"] == 3
    db.undo(run)

    copy = db.graph(f"{graph.name}copy")
    copy.ingest(graph.export(tmp_path / "copy.parquet")["path"])
    assert (copy.info()["facts"], copy.snapshot().entities.names) == (2, snapshot.entities.names)

    graph.write_predictions(guess)
    graph.drop()
    assert everything(db, labels) == before
    assert len(db.query("SHOW INDEXES YIELD name WHERE name CONTAINS 'attached'")) == indexes


def test_ingest_adds_nodes_of_the_attached_kinds(db, graph, labels):
    person, film = labels
    graph.attach(f"{person}:name", f"{film}:code")
    with pytest.raises(KGPlatformError, match="Nothing was loaded"):
        graph.ingest(facts((f"{person}:Cy", "ACTED_IN", f"{film}:007")))
    rows = [(f"{person}:Ann", "ACTED_IN", f"{film}:{code}") for code in (7, 8)]
    assert graph.ingest(facts(*rows))["loaded"] == 1
    assert db.query(f"MATCH (n:{film}) RETURN n.code ORDER BY n.code")["n.code"].tolist() == [7, 8]
    assert graph.info()["entities"] == 4


def test_a_key_that_cannot_identify_is_reported(db, graph, labels):
    person, _ = labels
    with pytest.raises(KGPlatformError, match="missing from 1 "):
        graph.attach(f"{person}:id")
    with pytest.raises(KGPlatformError, match="No node has the label"):
        graph.attach("Nothing:name")
    with pytest.raises(KGPlatformError, match="backtick"):
        graph.attach("a`b:name")
    db.query(f"CREATE (:`{person}` {{name: 'Ann'}})", write=True)
    with pytest.raises(KGPlatformError, match=r"repeated.*'Ann'"):
        graph.attach(f"{person}:name")
    assert graph.name not in set(db.graphs()["name"])
