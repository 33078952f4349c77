import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgplatform.learning.triples import among, as_facts, both_ways, reverse, spans, union, without

triples = st.lists(st.tuples(*[st.integers(0, 4)] * 3), max_size=30)


def array(rows):
    return np.array(rows, np.int64).reshape(-1, 3)


@given(triples, triples)
def test_set_operations_agree_with_python(first, second):
    assert among(array(first), array(second)).tolist() == [row in second for row in first]
    assert list(map(tuple, union(array(first), array(second)))) == sorted({*first, *second})
    left = without(array(first), array(second))
    assert list(map(tuple, left)) == [row for row in first if row not in second]


@given(triples)
def test_an_edge_states_the_same_fact_from_either_end(rows):
    edges = both_ways(array(rows))
    assert np.array_equal(as_facts(edges), array(rows + rows))
    assert np.array_equal(reverse(edges), np.roll(edges, len(rows), axis=0))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 4)), min_size=1))
def test_spans_lists_every_position(ranges):
    starts, sizes = np.array(ranges).T
    expected = [(i, start + k) for i, (start, size) in enumerate(ranges) for k in range(size)]
    assert list(zip(*spans(starts, starts + sizes), strict=True)) == expected
