import numpy as np
import pandas as pd
import pytest

from kgplatform import KGPlatformError
from kgplatform.store.snapshot import Snapshot
from tests.graphs import facts, guesses, random_facts, triples


def as_ids(snapshot, rows):
    entities, relations = snapshot.entities.ids, snapshot.relations.ids
    return {(entities[head], relations[relation], entities[tail]) for head, relation, tail in rows}


def test_the_order_of_loading_does_not_matter(graph, new_graph):
    rows, other = random_facts(500, 80), new_graph()
    graph.ingest(rows)
    other.ingest(rows[:250:-1])
    other.ingest(rows[::-1])
    first, second = graph.snapshot(), other.snapshot()
    assert first.fingerprint == second.fingerprint
    assert np.array_equal(first.facts, second.facts)
    assert as_ids(first, first.facts) == triples(rows)
    other.ingest(facts("e1 new e2"))
    assert other.snapshot().fingerprint != first.fingerprint


def test_guesses_held_out_facts_and_other_graphs_are_not_facts(db, graph, tmp_path):
    for split, line in {"train": "a\tr\tb\nb\tr\tc", "valid": "a\tr\tc", "test": "c\tr\ta"}.items():
        (tmp_path / f"{split}.txt").write_text(line + "\n")
    graph.ingest(tmp_path)
    before = graph.snapshot().fingerprint
    graph.write_predictions(guesses(("b", "r", "a", 0.9), ("b", "novel", "a", 0.9)))
    db.query(f"MATCH (a:{graph.name} {{id: 'a'}}) CREATE (a)-[:SAME_AS]->(:Outside)", write=True)
    snapshot = graph.snapshot()
    assert as_ids(snapshot, snapshot.facts) == {("a", "r", "b"), ("b", "r", "c")}
    assert as_ids(snapshot, snapshot.valid) == {("a", "r", "c")}
    assert as_ids(snapshot, snapshot.test) == {("c", "r", "a")}
    assert snapshot.fingerprint == before


def test_tensors_and_files(graph, tmp_path):
    graph.ingest(facts("a r b", "b s c"))
    graph.snapshot().save(tmp_path / "saved")
    data = Snapshot.load(tmp_path / "saved").to_pyg()
    assert data.edge_index.tolist() == [[0, 1], [1, 2]]
    assert data.edge_type.tolist() == [0, 1]
    (tmp_path / "saved").write_bytes((tmp_path / "saved").read_bytes()[:-5])
    with pytest.raises(KGPlatformError, match="not a whole snapshot"):
        Snapshot.load(tmp_path / "saved")


def test_a_graph_without_facts(graph):
    graph.ingest(entities=pd.DataFrame({"id": ["a"], "name": ["Ann"]}))
    snapshot = graph.snapshot()
    assert snapshot.entities.names == ["Ann"]
    assert snapshot.facts.shape == (0, 3)
