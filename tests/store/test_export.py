import pandas as pd

from tests.graphs import facts, guesses, stored


def test_parquet_gives_the_same_graph_back(db, graph, new_graph, tmp_path):
    for split, line in {"train": "a\tr\tb", "valid": "a\tr\tc", "test": "c\tr\ta"}.items():
        (tmp_path / f"{split}.txt").write_text(line + "\n")
    graph.ingest(tmp_path)
    graph.ingest(
        facts(("a", "PREDICTED", 'say "x"\n', "-0043-03-15", 0.5), columns=["start", "weight"]),
        entities=pd.DataFrame({"id": ["a", "alone"], "name": ["Ann", "Al"], "height": [1.7, 2.0]}),
    )
    rows = [("b", "r", "a", 0.9), ("b", "r", "c", 0.8), ("c", "r", "b", 0.7)]
    run = graph.write_predictions(guesses(*rows))["run"]
    db.accept(run, min_confidence=0.75, kept=db.predictions(run)[:1])
    before = stored(db, graph)

    path = graph.export(tmp_path / "graph.parquet")["path"]
    assert graph.ingest(path)["loaded"] == 0
    assert stored(db, graph) == before
    graph.drop()
    copy = new_graph()
    copy.ingest(path)
    assert stored(db, copy) == before
    assert db.undo(run)["removed"] == 2


def test_other_formats_leave_guesses_out_and_say_so(graph, new_graph, tmp_path):
    graph.ingest(facts("a r b"))
    graph.write_predictions(guesses(("b", "r", "a", 0.9)))
    assert "1 guesses" in " ".join(graph.export(tmp_path / "facts.tsv")["notes"])
    graph.export(tmp_path / "all.tsv", predictions=True)
    for name, predicted in [("facts.tsv", 0), ("all.tsv", 1)]:
        copy = new_graph()
        copy.ingest(tmp_path / name)
        assert (copy.info()["facts"], copy.info()["predicted"]) == (1, predicted)


def test_a_real_dump_comes_back_whole(db, graph, new_graph, data, tmp_path):
    graph.ingest(data / "dumps" / "wikidata-json" / "latest-all-head50.json.gz")
    copy = new_graph()
    copy.ingest(graph.export(tmp_path / "graph.parquet")["path"])
    assert stored(db, copy) == stored(db, graph)
