import itertools

import networkx as nx
import numpy as np
import pytest

from kgplatform.retrieval.pagerank import pagerank
from tests.graphs import guesses, random_facts, triples

SEEDS = [f"e{n}" for n in range(0, 40, 5)]


@pytest.fixture(scope="module", params=[(130, 60), (400, 45)], ids=["sparse", "dense"])
def both(request, db, new_graph):
    """A random graph in Neo4j and in NetworkX. Only Neo4j's has guesses and foreign neighbours."""
    graph, rows = new_graph(), random_facts(*request.param)
    graph.ingest(rows)
    graph.write_predictions(guesses(*[(a, "r0", b, 0.9) for a, b in itertools.pairwise(SEEDS)]))
    outsider = f"CREATE (x:Outside) WITH x MATCH (n:{graph.name}) CREATE (n)-[:r0]->(x)"
    db.query(outsider, write=True)
    return graph, nx.MultiDiGraph(
        [(head, tail, relation) for head, relation, tail in triples(rows)]
    )


def edges_of(reference):
    return {(head, relation, tail) for head, tail, relation in reference.edges(keys=True)}


def within(reference, seeds, hops):
    return set(nx.multi_source_dijkstra_path_length(reference, set(seeds), cutoff=hops))


@pytest.mark.parametrize("hops", [1, 2, 3])
@pytest.mark.parametrize("direction", ["both", "out", "in"])
@pytest.mark.parametrize("relations", [(), ("r0", "r2")])
def test_k_hop(both, hops, direction, relations):
    graph, reference = both
    seen = nx.subgraph_view(
        reference, filter_edge=lambda *edge: not relations or edge[2] in relations
    )
    walked = {"both": seen.to_undirected(), "out": seen, "in": seen.reverse()}[direction]
    ends = {"both": (0, 2), "out": (0,), "in": (2,)}[direction]
    batch = [*([seed] for seed in SEEDS), SEEDS[:3]]
    found = graph.subgraphs(batch, hops=hops, direction=direction, relations=relations)
    for seeds, subgraph in zip(batch, found, strict=True):
        inner = within(walked, seeds, hops - 1)
        expected = [edge for edge in edges_of(seen) if any(edge[end] in inner for end in ends)]
        assert list(subgraph.facts.iloc[:, :3].itertuples(index=False, name=None)) == sorted(
            expected
        )
        assert subgraph.entities == sorted(within(walked, seeds, hops))
        assert not subgraph.truncated


@pytest.mark.parametrize(("per_node", "limit"), [(2, None), (None, 12), (3, 7), (14, 60)])
def test_limits_are_kept_and_reported_and_do_not_depend_on_the_batch(both, per_node, limit):
    graph, _ = both
    limited = graph.subgraphs(SEEDS, per_node=per_node, limit=limit)
    for seed, part, whole in zip(SEEDS, limited, graph.subgraphs(SEEDS), strict=True):
        assert triples(part.facts) <= triples(whole.facts)
        assert part.truncated or triples(part.facts) == triples(whole.facts)
        assert len(part.facts) <= (limit or per_node + per_node**2)
        assert nx.is_weakly_connected(part.to_networkx())
        if per_node is None:
            assert len(part.facts) == min(limit, len(whole.facts))
            assert part.truncated == (len(whole.facts) > limit)
        assert part.facts.equals(graph.subgraph(seed, per_node=per_node, limit=limit).facts)


@pytest.mark.parametrize("hops", [1, 2])
def test_enclosing(both, hops):
    graph, reference = both
    pairs = list(itertools.pairwise(SEEDS))
    for pair, subgraph in zip(pairs, graph.enclosing(pairs, hops=hops), strict=True):
        first, second = (within(reference.to_undirected(), [end], hops) for end in pair)
        members = first & second | set(pair)
        assert subgraph.entities == sorted(members)
        assert triples(subgraph.facts) == edges_of(reference.subgraph(members))


def test_pulled_facts_are_the_best(both):
    graph, reference = both
    scores, batch = {"r0": 0.1, "r1": 0.9, "r2": -0.5, "r3": 0.4}, [SEEDS[:2], SEEDS[2:7]]
    for seeds, pulled in zip(batch, graph.pull_facts(batch, scores, top=6), strict=True):
        near = [edge for edge in edges_of(reference) if {edge[0], edge[2]} & set(seeds)]
        assert triples(pulled.facts) <= set(near)
        best = sorted(scores[relation] for _, relation, _ in near)[-6:]
        assert sorted(map(scores.get, pulled.facts["relation"])) == best


def test_paths(both):
    graph, reference = both
    found = graph.paths(*SEEDS[:4], limit=10_000)
    outline = nx.Graph(reference)
    for a, b in itertools.combinations(SEEDS[:4], 2):
        ours = found["paths"][(found["paths"]["source"] == a) & (found["paths"]["target"] == b)]
        expected = nx.all_shortest_paths(outline, a, b) if nx.has_path(outline, a, b) else []
        assert set(map(tuple, ours["entities"])) == set(map(tuple, expected))
    steps = {
        (f["head"], f["relation"], f["tail"]) for path in found["paths"]["facts"] for f in path
    }
    assert steps <= edges_of(reference)
    assert not found["truncated"]
    assert graph.paths(*SEEDS[:4], limit=1)["truncated"]


def test_pruning_keeps_the_highest_pagerank(both):
    graph, _ = both
    whole = graph.subgraph(*SEEDS[:2], hops=3)
    undirected = nx.MultiGraph(list(whole.to_networkx().edges()))
    expected = nx.pagerank(
        undirected, personalization=dict.fromkeys(SEEDS[:2], 1), tol=1e-12, max_iter=999
    )
    data = whole.to_pyg()
    ranks = pagerank(data.edge_index.numpy(), np.ones(data.num_edges), data.seed_mask.numpy())
    assert ranks == pytest.approx([expected[id] for id in whole.entities], abs=1e-8)
    pruned = whole.prune(10)
    assert set(pruned.entities) == set(sorted(expected, key=expected.get)[-10:])
    assert triples(pruned.facts) == {
        e for e in triples(whole.facts) if {e[0], e[2]} <= set(pruned.entities)
    }
    assert pruned.truncated
