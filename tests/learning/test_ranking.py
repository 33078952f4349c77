import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform.errors import KGPlatformError
from kgplatform.learning import ranking
from kgplatform.learning.classification import accuracy
from kgplatform.learning.ranking import Evaluator, by_relation, frequency_baseline, summarise
from kgplatform.learning.triples import both_ways, union

CPU = torch.device("cpu")
NODES, RELATIONS = 12, 2


def example(seed, levels=4):
    """Known facts, and a table of scores [head, step, tail] that is full of ties."""
    random = np.random.default_rng(seed)
    known = union(random.integers([NODES, RELATIONS, NODES], size=(60, 3)))
    table = random.integers(levels, size=(NODES, 2 * RELATIONS, NODES))
    return known, torch.tensor(table, dtype=torch.float32)


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(1, 200))
def test_ranks_agree_with_counting_by_hand(seed, chunk):
    known, table = example(seed)
    table[table == 0] = -torch.inf
    facts, edges = known[::3], set(map(tuple, both_ways(known)))
    expected = []
    for head, step, tail in both_ways(facts):
        rivals = [table[head, step, e] for e in range(NODES) if (head, step, e) not in edges]
        own = table[head, step, tail]
        expected.append(1 + sum(float(rival > own) + float(rival == own) / 2 for rival in rivals))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "CHUNK", chunk)
        ranks = Evaluator(known, NODES, CPU).ranks(lambda h, s: table[h, s], facts)
    assert ranks.ravel().tolist() == expected


def test_a_constant_model_scores_at_chance():
    facts = np.array([[0, 0, 1], [2, 0, 3]])
    ranks = Evaluator(facts, 101, CPU).ranks(lambda h, _: torch.zeros(len(h), 101), facts)
    assert summarise(ranks) == pytest.approx(
        {"mrr": 1 / 51, "hits_at_1": 0, "hits_at_3": 0, "hits_at_10": 0, "mean_rank": 51}
    )


def test_a_nan_is_an_error():
    known, table = example(0)
    table[:, :, 5] = torch.nan
    with pytest.raises(KGPlatformError, match="not a number"):
        Evaluator(known, NODES, CPU).ranks(lambda h, s: table[h, s], known[:1])


def test_the_baseline_counts_how_often_each_entity_fills_the_relation():
    baseline = frequency_baseline(np.array([[0, 0, 2], [1, 0, 2], [1, 0, 0], [2, 1, 1]]), 3)
    scores = baseline(torch.tensor([0, 0, 0]), torch.tensor([1, 0, 2]))
    assert scores.tolist() == [[1, 2, 0], [1, 0, 2], [0, 1, 0]]


def test_each_relation_has_its_own_figures():
    facts = np.array([[0, 0, 1], [0, 1, 1], [2, 1, 1]])
    rows = by_relation(np.array([[1.0, 2, 2], [1, 4, 4]]), facts, ["a", "b"], ["A", "B"])
    assert [(row["relation"], row["facts"], row["mrr"]) for row in rows] == [
        ("b", 2, 0.375),
        ("a", 1, 1),
    ]


def test_each_relation_gets_its_own_threshold():
    def examples(heads):
        return np.array(
            [[head + 100 * relation, relation, 0] for head in heads for relation in (0, 1)]
        )

    tuning = examples(range(20, 40)), examples(range(20))
    assert (
        accuracy(lambda rows: rows[:, 0] * 1.0, tuning, (examples([30, 5]), examples([1, 2])))
        == 0.75
    )


def test_figures_agree_with_pykeen():
    evaluation = pytest.importorskip("pykeen.evaluation")
    from pykeen.evaluation.evaluator import create_sparse_positive_filter_, filter_scores_

    known, table = example(7, levels=6)
    facts = torch.from_numpy(known[::2].copy())
    theirs = evaluation.RankBasedEvaluator()
    for target, given_end, asked in [("tail", 0, 2), ("head", 2, 0)]:
        scores = table[facts[:, given_end], 2 * facts[:, 1] + (target == "head")]
        own = (torch.arange(len(facts)), facts[:, asked])
        true_scores = scores[own]
        positives, _ = create_sparse_positive_filter_(
            facts, torch.from_numpy(known), filter_col=asked
        )
        scores = filter_scores_(scores, positives)
        scores[own] = true_scores
        theirs.process_scores_(facts, target, scores, true_scores[:, None])
    results = theirs.finalize()
    ours = summarise(Evaluator(known, NODES, CPU).ranks(lambda h, s: table[h, s], known[::2]))
    for name, value in ours.items():
        assert value == pytest.approx(results.get_metric(f"both.realistic.{name}"))


@pytest.mark.gpu
def test_ranks_are_the_same_on_a_gpu():
    known, table = example(3)
    ranks = [
        Evaluator(known, NODES, torch.device(name)).ranks(
            lambda h, s: table.to(h.device)[h, s], known
        )
        for name in ("cpu", "cuda")
    ]
    assert np.array_equal(*ranks)
