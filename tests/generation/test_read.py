import numpy as np
import pytest
import torch

from kgplatform.generation import pretrained, saved, training
from kgplatform.generation.cases import Case, Link
from kgplatform.learning.budget import Budget
from kgplatform.learning.text import DEFAULT_ENCODER
from kgplatform.loaders.examples import Example
from tests.generation import corpora
from tests.graphs import facts


@pytest.fixture(scope="module")
def reader(new_graph, tmp_path_factory, vectors):
    folder = corpora.narrativeqa(tmp_path_factory.mktemp("stories"), valid=16, test=8)
    graph = new_graph()
    graph.ingest(facts("lost Antonym found", "key UsedFor lock"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pretrained, "word_vectors", lambda _: vectors)
        graph.train("mhpgm", examples=folder, epochs=50, layers=1, device="cpu")
    return graph, folder


def test_it_copies_a_name_that_it_never_saw(cli, reader):
    passage = corpora.story("Zoë", "McCoy", "key", finder_first=False)
    written = cli.json("read", reader[0].name, passage, "Who found the key?")
    assert written["text"] == "Zoë"
    assert written["paths"] == ["found <-Antonym- lost"]
    assert [fact["relation"] for fact in written["facts"]] == ["Antonym"]
    assert cli.text("read", reader[0].name, passage, "Who lost the key?").startswith("McCoy\n")


def test_it_beats_the_span(reader):
    scores = reader[0].evaluate("mhpgm", examples=reader[1])
    assert scores["rouge_l"] > 90 > scores["span_rouge_l"]


@pytest.mark.parametrize(("knowledge", "large"), [(True, False), (False, False), (True, True)])
def test_paths_reach_the_answer_and_other_cases_do_not(tmp_path, vectors, knowledge, large):
    example = Example("Who lost it?", ("Ann",), passage="Ann lost the key.")
    bare, helped = Case(example), Case(example, paths=[("lost", [Link("r", True, "key")])])
    longer = Case(example._replace(passage="Bo found a cup. " * 60), paths=helped.paths * 3)
    cpu = torch.device("cpu")
    job = training.Job("mhpgm", cpu, knowledge=knowledge, large=large, epochs=1, pretrained=vectors)
    writer = saved.load(training.train([helped], [], tmp_path, job, Budget(60)), cpu).eval()

    def chances(*cases):
        prediction, targets = writer.follow(writer.lessons(cases))
        return prediction.chance(targets)[0]

    assert torch.allclose(chances(bare), chances(bare, longer), atol=1e-5)
    assert torch.equal(chances(bare), chances(helped)) != knowledge


def test_pretrained_vectors_put_like_words_together():
    known, vectors = pretrained.word_vectors(DEFAULT_ENCODER)
    king, queen, carrot = vectors[[known.index(w) for w in ("king", "queen", "carrot")]]
    assert np.dot(king, queen) > np.dot(king, carrot)
    assert not any(word.startswith("##") for word in known)
