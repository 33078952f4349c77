"""Retrieval, supervision and scoring, each against a slow and obvious way."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform.loaders.questions import Example, read_examples
from kgplatform.questions.readers import segments, subgraphs
from kgplatform.questions.readers.batch import Batch, Question
from kgplatform.questions.readers.encoder import pattern
from kgplatform.questions.readers.evaluation import Ranking, score
from kgplatform.questions.readers.examples import ground
from kgplatform.questions.readers.explanations import NONE, explain, survey
from kgplatform.questions.readers.patterns import Split, known_split, revise
from kgplatform.questions.readers.pullnet import shortest_paths
from kgplatform.retrieval import pairs
from kgplatform.retrieval.atlas import TEXT, Atlas
from kgplatform.retrieval.contexts import contexts
from kgplatform.store import entities
from tests.graphs import facts, guesses, random_facts, triples

RELATIONS = ["r0", "r1", "r2"]


class Tangle:
    """A random graph with loops and parallel edges, and its edges in node numbers."""

    def __init__(self, graph):
        frame = random_facts(70, 30, len(RELATIONS))
        graph.ingest(frame)
        self.graph = graph._open()
        directory = entities.directory(self.graph)
        self.nodes, number = directory.nodes, dict(zip(directory.ids, directory.nodes, strict=True))
        self.edges = set()
        for head, relation, tail in triples(frame):
            step = 2 * RELATIONS.index(relation)
            self.edges |= {
                (number[head], step, number[tail]),
                (number[tail], step + 1, number[head]),
            }
        self.atlas = Atlas(self.graph, RELATIONS)

    def follow(self, topic, steps, returns):
        reached = {topic}
        for step in steps:
            reached = {t for h, s, t in self.edges if s == step and h in reached}
            reached -= set() if returns else {topic}
        return reached

    def distances(self, start, hops):
        found = {start: 0}
        for hop in range(1, hops + 1):
            found = {t: hop for h, _, t in self.edges if found.get(h) == hop - 1} | found
        return found

    def batch(self, examples, returns=False):
        questions = [Question("", np.array([t]), (), np.array(sorted(a))) for t, a in examples]
        return Batch(questions, self.atlas, returns)

    def examples(self):
        node = st.sampled_from(self.nodes)
        return st.lists(
            st.tuples(node, st.sets(node, min_size=1, max_size=3)), min_size=1, max_size=3
        )


@pytest.fixture(scope="module")
def tangle(new_graph):
    return Tangle(new_graph())


def listed(arcs, owner):
    (owners, heads), (_, tails) = pairs.unpack(arcs.heads), pairs.unpack(arcs.tails)
    return set(map(tuple, np.column_stack([heads, arcs.steps, tails])[owners == owner].tolist()))


@settings(max_examples=15)
@given(data=st.data())
def test_an_atlas_gives_the_same_edges_in_whatever_order_it_was_filled(tangle, data):
    atlas = Atlas(tangle.graph, RELATIONS)
    for nodes in data.draw(st.lists(st.lists(st.sampled_from(tangle.nodes)), max_size=3)):
        bundles = atlas.bundles(np.array(nodes, np.int64))
        positions, rows = bundles.rows()
        found = zip(
            bundles.origins[positions], bundles.steps[positions], atlas.others[rows], strict=True
        )
        wanted = [
            (n, s, t) for n, node in enumerate(nodes) for h, s, t in tangle.edges if h == node
        ]
        assert sorted(found) == sorted(wanted)


def test_an_atlas_sees_guesses_and_sentences_only_on_request(graph, tmp_path):
    graph.ingest(facts("Heat r0 Mann", "Heat new Fox", "Pacino r1 Serpico"))
    graph.write_predictions(guesses(("Heat", "r1", "Serpico", 0.9)))
    (tmp_path / "leads.tsv").write_text("Heat\tIt stars Pacino.\n")
    graph.ingest_text(tmp_path / "leads.tsv")
    stored = graph._open()
    directory = entities.directory(stored)

    def around_heat(**view):
        atlas = Atlas(stored, RELATIONS, **view)
        bundles = atlas.bundles(entities.find(stored, ["Heat"]))
        positions, rows = bundles.rows()
        ids = [directory.ids[place] for place in directory.positions(atlas.others[rows])]
        return set(zip(bundles.steps[positions].tolist(), ids, strict=True))

    assert around_heat() == {(0, "Mann")}
    assert around_heat(predicted=True) == {(0, "Mann"), (2, "Serpico")}
    assert around_heat(text=True) == {(0, "Mann"), (TEXT, "Heat"), (TEXT, "Pacino")}


def test_names_in_a_list_share_the_words_before_it():
    text = "Heat is a film by Michael Mann starring Al Pacino, Val Kilmer, Jon Voight."
    mann, pacino, voight = contexts("Heat", text, ["Michael Mann", "Al Pacino", "Jon Voight"])
    assert pacino == voight != mann


@settings(max_examples=25)
@given(data=st.data(), returns=st.booleans())
def test_the_best_explanation_is_the_best_of_all_paths(tangle, data, returns):
    examples = data.draw(tangle.examples())
    found = explain(tangle.batch(examples, returns), 3)
    paths = [path for hops in (1, 2, 3) for path in product(range(6), repeat=hops)]
    for (topic, answers), steps, fit in zip(examples, found.steps, found.fit, strict=True):
        reached = {path: tangle.follow(topic, path, returns) for path in paths}
        f1 = {p: 2 * len(r & answers) / (len(r) + len(answers)) for p, r in reached.items()}
        weights = {path: f1[path] ** 4 / 2 ** len(path) for path in paths}
        best = tuple(steps[0][steps[0] != NONE])
        assert weights.get(best, 0) == pytest.approx(max(weights.values()))
        assert fit == pytest.approx(f1.get(best, 0))


@settings(max_examples=25)
@given(data=st.data())
def test_with_room_to_spare_pagerank_keeps_every_walk_and_pullnet_the_shortest(tangle, data):
    examples = data.draw(tangle.examples())
    batch = tangle.batch(examples)
    layers, useful = subgraphs.by_pagerank(batch, 2), shortest_paths(batch, 2)
    for owner, (topic, answers) in enumerate(examples):
        near = tangle.distances(topic, 2)
        for hop in (0, 1):
            edges = {(h, s, t) for h, s, t in tangle.edges if near.get(h) == hop and t != topic}
            assert listed(layers[hop], owner) == edges
            assert listed(useful[hop], owner) == {
                (h, s, t)
                for h, s, t in edges
                for answer in answers & near.keys()
                if tangle.distances(t, 1).get(answer) == near[answer] - hop - 1
            }


def test_pagerank_prefers_a_rare_relation_to_a_hub(graph, monkeypatch):
    fans = [(f"fan{n}", "r0", "star") for n in range(200)]
    graph.ingest(facts(*fans, "star r1 home"))
    monkeypatch.setattr(subgraphs, "KEPT", 5)
    stored = graph._open()
    [question] = ground(stored, [Example("?", ("home",), ("star",))])
    [arcs] = subgraphs.by_pagerank(Batch([question], Atlas(stored, RELATIONS), False), 1)
    assert len(arcs.tails) == 5
    assert question.answers[0] in arcs.tails


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_the_examples_tell_how_many_hops_they_take(films, studio, hops):
    graph = films._open()
    questions = ground(graph, read_examples(studio.examples("train", [hops])))
    assert survey(questions, Atlas(graph, list(graph.recorded))) == (hops, False)


def test_the_examples_tell_whether_a_path_may_return(films, studio):
    graph, path = films._open(), [("directed_by", True)]
    examples = [
        Example("?", tuple(studio.follow(director, [("directed_by", False)])), (film,))
        for film in ("Film1", "Film2")
        for director in studio.follow(film, path)
    ]
    assert survey(ground(graph, examples), Atlas(graph, list(graph.recorded))) == (2, True)


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-80, 80, width=32)), min_size=1))
def test_a_softmax_by_segments_is_each_owner_s_own(rows):
    owners, logits = map(torch.tensor, zip(*rows, strict=True))
    found = segments.log_softmax(logits, owners, 4)
    for owner in range(4):
        own = owners == owner
        torch.testing.assert_close(found[own], logits[own].log_softmax(0))


def test_every_question_counts():
    def question(*answers, absent=0):
        return Question("", np.array([0]), (), np.array(answers, int), len(answers) + absent)

    questions = [question(1, 2), question(1), question(1, absent=1), question(absent=1)]
    rankings = [([2, 1], 2), ([5, 1], 1), ([1, 7], 2), ([], 0)]
    assert score(questions, [Ranking(np.array(n, int), b) for n, b in rankings]) == {
        "questions": 4,
        "hits_at_1": 2 / 4,
        "mrr": 2.5 / 4,
        "precision": 1.5 / 4,
        "recall": 1.5 / 4,
        "f1": 1.5 / 4,
        "answered": 3 / 4,
    }


@pytest.mark.parametrize(
    ("question", "mention", "masked"),
    [
        ("Who made M?", "M", "Who made X"),
        ("is it in It", "It", "is it in X"),
        ("who  made c++ ?", "C++", "who made X"),
        ("who made it", "Heat", "who made it"),
    ],
)
def test_a_pattern_masks_whole_words(question, mention, masked):
    assert pattern(question, [mention]) == masked


def test_revising_prefers_a_pattern_that_training_saw():
    none = np.array([], int)
    right = known_split(Question("Who wrote the book of Kells?", none, ("Book of Kells",), none))
    assert (right.pattern, right.mention) == ("who wrote the X", ("book", "of", "kells"))
    likelier = Split(right.words, 5, 6)
    assert revise([likelier, right], {"who wrote the X"}) == right
    assert revise([likelier, right], {"who is X"}) == likelier
