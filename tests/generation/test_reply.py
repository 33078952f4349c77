import pytest

from tests.generation import corpora
from tests.graphs import facts


@pytest.fixture(scope="module")
def pets(new_graph, tmp_path_factory):
    """Most animals and foods are too rare for the vocabulary, so only the graph joins them."""
    name, folder = corpora.names(3), tmp_path_factory.mktemp("dialogues")
    likings = corpora.LIKINGS | {next(name).lower(): next(name).lower() for _ in range(40)}
    lines = [f"I have a {a} . __eou__ Give it {food} . __eou__\n" for a, food in likings.items()]
    greeting = "Hello there . __eou__ Good day . __eou__\n"
    (folder / "train.txt").write_text("".join(lines[:35]) + greeting * 5)
    (folder / "test.txt").write_text("".join(lines[35:]))
    graph = new_graph()
    graph.ingest(facts(*((animal, "Desires", food) for animal, food in likings.items())))
    runs = [
        graph.train("ccm", examples=folder, epochs=40, knowledge=knowledge, device="cpu")["run"]
        for knowledge in (False, True)
    ]
    return graph, folder, runs


def test_it_copies_a_word_that_it_never_saw_and_follows_neo4j(db, cli, pets):
    graph, *_ = pets
    graph.ingest(facts("panda Desires bamboo"))
    written = cli.json("reply", graph.name, "I have a panda.")
    assert written["text"] == "Give it bamboo."
    assert [(fact["tail"], fact["used"]) for fact in written["facts"]] == [("bamboo", True)]
    db.query(f"MATCH (n:{graph.name} {{id: 'bamboo'}}) SET n.name = 'cake'", write=True)
    assert cli.text("reply", graph.name, "I have a panda.").startswith("Give it cake.\n")


def test_a_post_with_no_concept_gets_ordinary_words(cli, pets):
    written = cli.json("reply", pets[0].name, "Hello there.")
    assert written["text"]
    assert written["facts"] == []


def test_the_graph_brings_entities(pets):
    graph, folder, runs = pets
    without, within = (graph.evaluate(run=run, examples=folder) for run in runs)
    assert (without["entities_per_reply"], within["entities_per_reply"]) == (0, 1)
    assert 1 <= within["perplexity"] < 2
    assert graph.reply("I have a dog.", run=runs[0])["facts"].empty


def test_mistakes_are_explained(cli, pets, graph):
    graph.ingest(facts("a r b"))
    assert "--model ccm" in cli.error("reply", graph.name, "Hello.")
    assert "is empty" in cli.error("reply", pets[0].name, " ")
    assert "needs one of graphwriter" in cli.error("describe", graph.name, "a", "--run", pets[2][0])
    assert "has no report" in cli.error("report", pets[2][0])
