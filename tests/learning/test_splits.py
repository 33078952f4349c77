import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgplatform.errors import KGPlatformError
from kgplatform.learning.splits import split
from kgplatform.learning.triples import among, union
from tests.links.worlds import named, random_facts, snapshot_of, towns


@settings(max_examples=20)
@given(st.integers(20, 300), st.integers(1, 4), st.integers(0, 99))
def test_a_seeded_split_keeps_pairs_together_and_entities_in_training(entities, relations, seed):
    facts = random_facts(entities, relations, 600, seed)
    snapshot = snapshot_of(facts + [(t, "back", h) for h, _, t in facts[::2]])
    parts = vars(split(snapshot, seed))
    assert np.array_equal(union(*parts.values()), snapshot.facts)
    pairs = [{frozenset(row) for row in part[:, ::2].tolist()} for part in parts.values()]
    assert sum(map(len, pairs)) == len(set().union(*pairs))
    assert len(np.unique(parts["train"][:, ::2])) == snapshot.num_nodes


def test_the_seed_decides_the_split():
    snapshot = snapshot_of(towns())
    assert np.array_equal(split(snapshot, 1).test, split(snapshot, 1).test)
    assert among(split(snapshot, 1).test, split(snapshot, 2).test).mean() < 0.3


def test_a_grown_graph_holds_out_the_same_facts():
    small, large = snapshot_of(towns(400)), snapshot_of(towns(500))
    assert set(named(small, split(small).test)) <= set(named(large, split(large).test))


def test_facts_already_trained_on_are_not_held_out():
    snapshot = snapshot_of(towns())
    made = split(snapshot, seen=snapshot.facts[::2])
    assert not among(union(made.valid, made.test), snapshot.facts[::2]).any()


def test_a_given_split_is_kept_and_test_facts_leave_the_others():
    facts = towns()
    snapshot = snapshot_of(facts[:-20], valid=facts[-40:-10], test=facts[-25:])
    made = split(snapshot)
    assert np.array_equal(made.test, snapshot.test)
    assert set(named(snapshot, made.valid)) == set(facts[-40:-25])
    assert set(named(snapshot, made.train)) == set(facts[:-40])


def test_only_the_missing_part_is_made():
    facts = towns()
    snapshot = snapshot_of(facts[:-20], test=facts[-20:])
    made = split(snapshot)
    assert np.array_equal(made.test, snapshot.test)
    assert np.array_equal(union(made.train, made.valid), snapshot.facts)


@pytest.mark.parametrize(
    "facts",
    [[], [("a", "r", "b"), ("b", "r", "c")], [(f"a{i}", "r", f"b{i}") for i in range(1000)]],
    ids=["empty", "tiny", "sparse"],
)
def test_a_graph_too_small_or_sparse_is_explained(facts):
    with pytest.raises(KGPlatformError, match="too small or sparse"):
        split(snapshot_of(facts))
