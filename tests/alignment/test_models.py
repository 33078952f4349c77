from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform.alignment import Bridge
from kgplatform.alignment.kdcoe import cotraining, texts
from kgplatform.alignment.rea import rounds
from kgplatform.errors import KGPlatformError
from kgplatform.learning import text
from kgplatform.learning.triples import without
from tests.alignment.twins import Twins, vector

TWINS = Twins()
SEEDS, TEST = TWINS.truth[:120], TWINS.truth[120:]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def as_set(table):
    return set(zip(table["entity"], table["match"], strict=True))


def detection_f1(found, wrong):
    doubted, wrong = as_set(found.doubts()), as_set(TWINS.named(wrong))
    return 2 * len(doubted & wrong) / (len(doubted) + len(wrong))


def test_structure_alone_finds_the_matches_and_repeats(train):
    found = train(TWINS.problem(SEEDS))
    scores, first = found.evaluate(TWINS.truth, 0.8), found.matches
    assert (scores["pairs"], scores["left_out"]) == (len(TEST), len(SEEDS))
    assert min(scores["whole_graph"]["hits_at_1"], scores["precision"], scores["recall"]) > 0.95
    assert scores["baseline"]["hits_at_1"] < 0.05
    assert found.doubts().empty
    assert first.equals(train(TWINS.problem(SEEDS[::-1])).matches)


@pytest.mark.parametrize("seed", range(2))
def test_an_entity_with_no_match_gets_none(train, seed):
    twins = Twins(400, single=120, seed=seed)
    found = train(twins.problem(twins.truth[:120]))
    written = as_set(found.matches.query("confidence >= 0.8"))
    right = written & as_set(twins.named(twins.truth))
    assert len(right) > max(0.9 * len(written), 80)


def test_wrong_seeds_are_listed_and_mended_unless_they_are_trusted(train):
    seeds = TWINS.spoil(SEEDS, 48)
    found = train(TWINS.problem(seeds))
    assert detection_f1(found, seeds[:48]) > 0.9
    assert found.evaluate(TEST, 0.8)["hits_at_1"] > 0.9
    mended = found.doubts().assign(match=lambda doubts: doubts["instead"])
    assert len(as_set(mended) & as_set(TWINS.named(SEEDS))) > 40
    assert train(TWINS.problem(seeds, trusted=True)).doubts().empty


def test_a_seed_is_not_doubted_for_lack_of_evidence(train):
    twins = Twins(20)
    twins.facts = [facts[:0] for facts in twins.facts]
    found = train(twins.problem(twins.truth[:8]))
    assert found.doubts().empty
    assert found.matches.empty


def test_seeds_that_are_all_wrong_lead_to_no_confident_error(train):
    found = train(TWINS.problem(TWINS.spoil(SEEDS, len(SEEDS))))
    written = as_set(found.matches.query("confidence >= 0.8"))
    assert len(written - as_set(TWINS.named(TWINS.truth))) < 5


@pytest.mark.parametrize("count", [15, 120])
def test_names_that_mislead_do_not_count(train, count):
    found = train(TWINS.problem(SEEDS[:count], [TWINS.names[0], TWINS.names[0]]))
    assert max(found.run.metrics["weights"][kind] for kind in ("spelling", "meaning")) < 2
    assert found.doubts().empty
    assert not found.matches["reason"].str.contains("name").any()


def test_names_do_without_seeds_and_facts_find_the_unnamed(train):
    named = [[name if n % 2 else TWINS.ids[n] for n, name in enumerate(own)] for own in TWINS.names]
    found = train(TWINS.problem(SEEDS[:0], named))
    assert found.evaluate(TWINS.truth, 0.8)["hits_at_1"] > 0.95
    assert found.matches["reason"].str.match("the same name; . neighbours in common: ").any()


def test_ids_count_only_if_the_facts_bear_them_out(train):
    with pytest.raises(KGPlatformError, match="ids alone would mislead"):
        train(TWINS.problem(SEEDS[:0], [TWINS.ids, TWINS.ids]))
    shared = np.array(TWINS.ids)[TWINS.truth[TWINS.truth[:, 1].argsort(), 0]].tolist()
    found = train(TWINS.problem(SEEDS[:0], [TWINS.ids, shared]))
    assert found.evaluate(TWINS.truth, 0.8)["recall"] > 0.95


def test_descriptions_tell_namesakes_apart(train):
    problem = TWINS.problem(SEEDS[:20], [["same"] * 300] * 2)
    sides = [
        replace(
            side, snapshot=replace(side.snapshot, facts=side.snapshot.facts[:0]), descriptions=own
        )
        for side, own in zip((problem.left, problem.right), TWINS.names, strict=True)
    ]
    found = train(replace(problem, left=sides[0], right=sides[1]))
    assert found.evaluate(TEST, 0.8)["hits_at_1"] > 0.95


NUMBERS = st.integers(0, 5)
FACTS = st.lists(st.tuples(NUMBERS, st.integers(0, 1), NUMBERS), max_size=8)
PAIRS = st.lists(st.tuples(NUMBERS, NUMBERS), max_size=6)


@settings(max_examples=15, suppress_health_check=["function_scoped_fixture", "too_slow"])
@given(FACTS, FACTS, PAIRS, PAIRS, PAIRS, st.booleans())
def test_any_small_problem_gives_one_match_an_entity(
    train, near, far, seeds, accepted, rejected, trusted
):
    def rows(listed, width):
        return np.unique(np.array(listed, int).reshape(-1, width), axis=0)

    twins = Twins(6)
    twins.facts = [rows(near, 3), rows(far, 3)]
    problem = twins.problem(rows(seeds, 2), twins.names, trusted)
    found = train(replace(problem, accepted=rows(accepted[:2], 2), rejected=rows(rejected, 2)))
    assert found.matches["confidence"].between(0, 1).all()
    assert found.matches["entity"].is_unique
    assert found.matches["match"].is_unique
    assert not as_set(found.matches) & as_set(twins.named(rows(accepted[:2], 2)))


def test_a_tiny_budget_leaves_a_usable_model(train):
    found = train(TWINS.problem(SEEDS), budget=1e-3)
    assert len(found.run.curve) == 1
    assert found.evaluate(TEST, 0.8)["hits_at_1"] > 0.7


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("marked", [0, 60])
def test_rea_finds_wrong_seeds(train, monkeypatch, marked, device):
    monkeypatch.setattr(rounds, "ROUNDS", 2)
    monkeypatch.setattr(rounds, "GAME_STEPS", 80)
    seeds = TWINS.spoil(TWINS.truth[:200], 80)
    problem = TWINS.problem(seeds, trusted=np.arange(200) >= 200 - marked)
    found = train(problem, "rea", device=device)
    assert detection_f1(found, seeds[:80]) > 0.8
    assert found.evaluate(TWINS.truth[200:], 0.8)["hits_at_1"] > 0.8


@pytest.mark.parametrize("model", ["rea", "kdcoe"])
def test_a_network_needs_seeds(train, model):
    with pytest.raises(KGPlatformError, match="default model"):
        train(TWINS.problem(SEEDS[:0], TWINS.names), model)


def syllable_vectors(own, _):
    """In place of a model's token embeddings."""
    syllables, rows = np.unique([[name[i : i + 2] for i in (0, 2, 4)] for name in own], False, True)
    table = np.array([0 * vector(""), *map(vector, syllables)])
    return torch.from_numpy(rows + 1), torch.from_numpy(table)


@pytest.mark.parametrize("device", DEVICES)
def test_co_training_beats_its_halves_and_needs_no_facts(train, monkeypatch, device):
    monkeypatch.setattr(texts, "token_vectors", syllable_vectors)
    monkeypatch.setattr(cotraining, "MOST_ROUNDS", 2)
    bare, blurred = TEST[:15], TEST[100:, 1]
    renamed = ["bababa" if n in blurred else name for n, name in enumerate(TWINS.names[1])]
    problem = TWINS.problem(SEEDS[:60], [TWINS.names[0], renamed])
    facts = problem.left.snapshot.facts
    near = replace(problem.left.snapshot, facts=facts[~np.isin(facts[:, ::2], bare[:, 0]).any(1)])
    found = train(
        replace(problem, left=replace(problem.left, snapshot=near)), "kdcoe", device=device
    )
    scores = found.evaluate(TEST, 0.8)
    halves = [part["hits_at_1"] for part in scores["parts"] if part["part"].endswith("alone")]
    assert len(halves) == 2
    assert scores["hits_at_1"] > max(halves)
    assert found.evaluate(bare, 0.8)["whole_graph"]["hits_at_1"] > 0.9
    answers = Bridge(found, near, problem.right.snapshot).predict(
        np.array([[*near.facts[0, :2], -1]]), 9
    )
    assert len(answers) == 9
    assert answers["score"].is_monotonic_decreasing
    assert "TransE" in answers["reason"].iloc[-1]


def test_token_vectors_come_from_the_model():
    tokens, table = texts.token_vectors(["red wine", "", "wine"], text.DEFAULT_ENCODER)
    red, wine = tokens[0].tolist()
    assert tokens.tolist() == [[red, wine], [0, 0], [wine, 0]]
    assert table.any(dim=1).tolist() == [False, True, True]


@pytest.mark.parametrize("missing", [0, 2])
def test_the_other_graph_answers_what_this_one_lacks(train, missing):
    twins = Twins(kept=1)
    problem = twins.problem(twins.truth[:100])
    whole = problem.left.snapshot
    hidden = whole.facts[whole.facts[:, 0] != whole.facts[:, 2]][::50]
    near = replace(whole, facts=without(whole.facts, hidden))
    found = train(replace(problem, left=replace(problem.left, snapshot=near)))
    queries = hidden.copy()
    queries[:, missing] = -1
    answers = Bridge(found, near, problem.right.snapshot).predict(queries, 1)
    assert (answers["entity"] == hidden[answers["query"], missing]).sum() > 0.85 * len(hidden)
