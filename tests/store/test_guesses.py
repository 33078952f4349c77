import pandas as pd
import pytest

from kgplatform import KGPlatformError
from kgplatform.store import edges
from tests.graphs import facts, guesses, stored, stored_edges, triples

GUESSES = guesses(
    ("007", "likes", "b", 0.9), ("b", "likes", "=c", 0.6), ("=c", "knows", "007", 0.8)
)


@pytest.fixture
def graph(graph):
    graph.ingest(facts("007 knows b", "b knows =c", "=c likes b"))
    return graph


@pytest.fixture
def run(graph):
    return graph.write_predictions(GUESSES)["run"]


def statuses(db, run):
    table = db.predictions(run)
    return dict(zip(table["head"], table["status"], strict=True))


def test_a_guess_is_written_once_and_never_for_a_known_fact(db, graph, run):
    more = pd.concat([GUESSES, guesses(("007", "knows", "b", 0.9), ("b", "knows", "007", 0.7))])
    second = graph.write_predictions(more)
    assert second["written"] == 1
    assert triples(db.predictions(run)) == triples(GUESSES)
    guess = {"relation": "likes", "confidence": 0.9, "run": run}
    assert ("007", "PREDICTED", "b", guess) in stored_edges(db, graph)
    assert db.undo(second["run"])["removed"] == 1
    assert graph.info()["predicted"] == 3


def test_undo_takes_back_accepted_guesses_too(db, graph):
    before = stored(db, graph)
    run = graph.write_predictions(GUESSES)["run"]
    assert db.accept(run, relations="likes", min_confidence=0.7)["accepted"] == 1
    assert ("007", "likes", "b", {"confidence": 0.9, "run": run}) in stored_edges(db, graph)
    assert (graph.info()["facts"], graph.info()["predicted"]) == (4, 2)
    assert db.undo(run)["removed"] == 3
    assert db.undo(run)["removed"] == 0
    assert stored(db, graph) == before
    assert db.runs(graph.name)["state"].tolist() == ["undone"]


def test_undo_spares_what_the_user_has_since_ingested(db, graph, run):
    db.accept(run, min_confidence=0.85)
    graph.ingest(facts("007 likes b"))
    graph.ingest(facts(("b", "likes", "=c", "1990"), columns=["start"]))
    assert db.undo(run)["removed"] == 1
    found = stored_edges(db, graph)
    assert len(found) == 5
    assert ("007", "likes", "b", {}) in found
    assert ("b", "likes", "=c", {"start": 19900000}) in found


def test_a_review_in_a_spreadsheet(db, graph, run, tmp_path):
    path = tmp_path / "review.csv"
    db.predictions(run, out=path)
    assert ",'=c," in path.read_text("utf-8-sig")
    sheet = pd.read_csv(path, encoding="utf-8-sig").replace("007", 7)
    sheet.loc[1, "keep"] = "No"
    text = sheet[:2].rename(columns=str.title).to_csv(sep=";", index=False, lineterminator="\r\n")
    path.write_text(f"My review;;\r\n\r\n{text};;\r\n", "utf-8-sig")

    assert db.accept(run, kept=path) == {"run": run, "accepted": 1, "rejected": 2}
    assert statuses(db, run) == {"007": "accepted", "b": "rejected", "=c": "rejected"}
    assert len(graph.snapshot().rejected) == 2
    db.undo(run)
    assert graph.write_predictions(GUESSES)["written"] == 1
    assert db.undo(run, rejections=True)["removed"] == 2


def test_a_review_of_another_run_changes_nothing(db, graph, run):
    other = graph.write_predictions(guesses(("b", "knows", "007", 0.7)))["run"]
    with pytest.raises(KGPlatformError, match="not from this run"):
        db.accept(run, kept=db.predictions(other))
    with pytest.raises(KGPlatformError, match="no `key` column"):
        db.accept(run, kept=GUESSES)
    with pytest.raises(KGPlatformError, match="maybe"):
        db.accept(run, kept=db.predictions(run).assign(keep="maybe"))
    assert set(statuses(db, run).values()) == {"predicted"}


def test_a_run_stopped_halfway_is_unfinished_and_can_be_undone(db, graph, monkeypatch):
    before, create, calls = stored(db, graph), edges.create, iter([None])

    def create_once(*arguments):
        if next(calls, KeyboardInterrupt):
            raise KeyboardInterrupt
        create(*arguments)

    monkeypatch.setattr(edges, "WRITE_CHUNK", 2)
    monkeypatch.setattr(edges, "create", create_once)
    with pytest.raises(KeyboardInterrupt):
        graph.write_predictions(GUESSES)
    [(run, state)] = db.runs(graph.name)[["run", "state"]].to_numpy()
    assert state == "unfinished"
    assert db.undo(run)["removed"] == 2
    assert stored(db, graph) == before


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (guesses(("b", "r", "nobody", 0.5)), "nobody"),
        (guesses(("b", "r", "b", 7.0)), "from 0 to 1"),
        (guesses(("b", "r", "b", float("nan"))), "from 0 to 1"),
        (facts("b r b"), "confidence"),
    ],
)
def test_bad_predictions_leave_no_trace(db, graph, rows, message):
    with pytest.raises(KGPlatformError, match=message):
        graph.write_predictions(rows)
    assert db.runs(graph.name).empty


def test_no_predictions(db, graph):
    result = graph.write_predictions(guesses())
    assert result["written"] == db.accept(result["run"])["accepted"] == 0
    assert db.predictions(result["run"]).empty
