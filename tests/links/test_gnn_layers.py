"""The two networks against slow, plain formulas."""

import copy
from collections import defaultdict

import numpy as np
import pytest
import torch

from kgplatform.learning.triples import both_ways, union, without
from kgplatform.links.embedding import Embedding
from kgplatform.links.gnn import ragged
from kgplatform.links.gnn.adjacency import Adjacency
from kgplatform.links.gnn.path_learner import PathLearner
from kgplatform.links.gnn.pathgnn import PathGNN, States
from kgplatform.links.gnn.rgcn import RGCN
from kgplatform.links.gnn.rgcn_learner import RGCNLearner
from kgplatform.links.graph import build_graph
from kgplatform.links.learner import Recipe
from kgplatform.links.models import SCORINGS

NODES, RELATIONS, DIM = 20, 3, 8  # The last entity is in no fact.
FACTS = union(
    np.random.default_rng(0).integers([NODES - 1, RELATIONS, NODES - 1], size=(30, 3)),
    np.array([[0, 0, 1], [1, 0, 0], [0, 2, 1]]),
)
EDGES = both_ways(FACTS).tolist()
QUERIES = torch.cartesian_prod(torch.arange(NODES), torch.arange(2 * RELATIONS))
CPU, UNPRUNED = torch.device("cpu"), 1000


def scrambled(model):
    """Weights that start at zero would hide a mistake."""
    random = torch.Generator().manual_seed(0)
    for weights in model.parameters():
        weights.data = 0.5 * torch.randn(weights.shape, generator=random)
    return model


def network(most_edges=UNPRUNED):
    return scrambled(PathGNN(2 * RELATIONS, DIM, 3, most_edges))


def graph_of(facts=FACTS):
    return build_graph(facts, NODES, RELATIONS)


def count(head=None, step=None):
    return torch.tensor(float(sum(head in (None, u) and step in (None, r) for u, r, _ in EDGES)))


def plain_scores(model, head, asked):
    query = model.steps[asked, 0]
    states, totals = {head: query}, defaultdict(float, {head: query})
    for number, layer in enumerate(model.layers):
        to_nodes, to_steps, to_messages = layer.from_query(query).chunk(3)
        inbox = defaultdict(float)
        for u, r, v in (edge for edge in EDGES if edge[0] in states):
            base, modulated, appeal = model.steps[r, 1 + 3 * number : 4 + 3 * number]
            shared = torch.tensor([r == asked, r == asked ^ 1, 1.0]) @ layer.kinship
            logit = states[u] @ to_nodes / DIM**0.5 + appeal @ to_steps + shared[0]
            attention = (logit - layer.crowding * count(u, r).log()).sigmoid()
            inbox[v] += attention * states[u] * (base + modulated * to_messages + shared[1:])
        states = {
            v: layer.norm(layer.linear(total) + count(v).log1p() * layer.from_degree).relu()
            for v, total in inbox.items()
        }
        for v, state in states.items():
            totals[v] = totals[v] + state
    scores = []
    for v in range(NODES):
        uses = count(v, asked ^ 1)
        shares = [uses / count(step=asked), count(v) / count(), 1 / NODES]
        mass = model.fallback(query).exp() @ torch.tensor(shares)
        if v in totals and [head, asked, v] not in EDGES:
            counts = torch.tensor([uses.log1p(), uses > 0, count(v).log1p()])
            hidden = model.from_state(totals[v]) + model.from_counts(counts)
            mass += model.output((hidden + model.from_query(query)).relu())[0].exp()
        scores.append(mass.log())
    return torch.stack(scores)


@torch.no_grad()
def test_path_scores_agree_with_the_plain_formula():
    model, queries = network(), QUERIES[::19]
    expected = torch.stack([plain_scores(model, *query) for query in queries.tolist()])
    torch.testing.assert_close(model.over(graph_of())(*queries.T), expected, atol=1e-4, rtol=0)


def test_the_path_loss_is_the_cross_entropy_of_the_full_scores():
    model, graph = network(), Adjacency.of(graph_of(), CPU)
    heads, steps = QUERIES.T
    tails = (heads + steps) % NODES
    expected = torch.nn.functional.cross_entropy(model(graph, heads, steps, UNPRUNED), tails)
    torch.testing.assert_close(model.loss(graph, heads, steps, tails), expected)


@pytest.mark.parametrize("most_edges", [6, UNPRUNED])
@pytest.mark.parametrize(
    ("by_pair", "gone"), [(False, [[0, 0, 1]]), (True, [[0, 0, 1], [1, 0, 0], [0, 2, 1]])]
)
@pytest.mark.parametrize("edge", [[0, 0, 1], [1, 1, 0]])
def test_a_fact_is_scored_as_if_the_graph_never_had_it(edge, by_pair, gone, most_edges):
    model = network(most_edges)
    never = Adjacency.of(graph_of(without(FACTS, np.array(gone))), CPU)
    expected = model.loss(never, *torch.tensor([edge]).T).detach()
    learner = PathLearner(model, graph_of(), 0.01, by_pair)
    batch = learner.examples[(learner.examples[:, :3] == torch.tensor(edge)).all(dim=1)]
    torch.testing.assert_close(learner.step(batch, 1.0), expected)


def test_pruned_scores_do_not_depend_on_the_rest_of_the_batch():
    score, queries = network(4).over(graph_of()), QUERIES[5::19]
    singly = torch.cat([score(*query[:, None]) for query in queries])
    torch.testing.assert_close(score(*queries.T), singly)
    assert not torch.allclose(singly, network().over(graph_of())(*queries.T))


def test_a_hub_costs_no_more_edges_than_allowed():
    star = np.array([[0, leaf % RELATIONS, leaf] for leaf in range(1, 3000)])
    graph, model = Adjacency.of(build_graph(star, 3000, RELATIONS), CPU), network()
    query, kinds = model.steps[:1, 0], torch.ones(1, 2 * RELATIONS, 3)
    weights = model.steps[:, 1:4].transpose(0, 1)
    reached = model.layers[0](graph, States(torch.tensor([0]), query), query, kinds, weights, 50)
    assert len(reached.key) == 50


def test_an_entity_with_no_facts_is_answered():
    scores = network().over(graph_of())(torch.tensor([NODES - 1]), torch.tensor([0]))
    assert scores.shape == (1, NODES)
    assert scores.isfinite().all()


def test_each_owner_gets_its_best_in_order():
    owners = torch.tensor([0, 0, 0, 0, 2, 2, 3])
    priority = torch.tensor([1.0, 5.0, 1.0, 0.0, -torch.inf, 2.0, 7.0])
    assert ragged.best(owners, priority, 5, 2).tolist() == [1, 0, 5, 6]
    assert ragged.running_totals(owners, torch.arange(7)).tolist() == [0, 1, 3, 6, 4, 9, 6]


def encoder():
    return scrambled(RGCN(torch.empty(NODES, DIM), torch.empty(2 * RELATIONS, DIM), layers=2))


def encode(model, visible, device=CPU):
    edges = torch.tensor(EDGES, device=device)
    return model.to(device)(edges[:, ::2].T, edges[:, 1], visible.to(device)).cpu()


@torch.no_grad()
def test_rgcn_agrees_with_the_plain_formula_and_ignores_hidden_edges():
    model, visible = encoder(), torch.arange(len(EDGES)) % 4 > 0
    shown = [edge for edge, seen in zip(EDGES, visible, strict=True) if seen]
    x = model.entities
    for layer, activation in zip(model.layers, [torch.relu, torch.clone], strict=True):
        changes = []
        for node in range(NODES):
            messages = [layer.weight[r] * x[u] for u, r, v in shown if v == node]
            changes.append(x[node] @ layer.root / DIM + sum(messages) / max(len(messages), 1))
        x = x + activation(torch.stack(changes))
    torch.testing.assert_close(encode(model, visible), x)


def test_rgcn_never_hears_from_the_facts_that_it_scores():
    torch.manual_seed(0)
    facts = torch.from_numpy(FACTS)
    start = Embedding.random(SCORINGS["distmult"], NODES, RELATIONS, DIM)
    learner = RGCNLearner(start, facts, Recipe(DIM, 1, 16, 8, 0.01, 0.0, 0.0, 0.0, layers=2))
    context, visible = learner.context(facts[::2])
    others = both_ways(FACTS[1::2]).tolist()
    assert visible.tolist() == [edge in others for edge in context.tolist()]
    assert 0 < visible.sum() < len(visible)


@pytest.mark.gpu
def test_rgcn_encodes_alike_on_a_gpu():
    visible = torch.arange(len(EDGES)) % 4 > 0
    on_gpu, on_cpu = (encode(encoder(), visible, device) for device in ("cuda", "cpu"))
    torch.testing.assert_close(on_gpu, on_cpu, atol=1e-4, rtol=0)


@pytest.mark.gpu
@pytest.mark.parametrize("most_edges", [6, UNPRUNED])
def test_the_path_network_scores_and_learns_alike_on_a_gpu(most_edges):
    model, results = network(most_edges), []
    for each in (copy.deepcopy(model).cuda(), model):
        learner = PathLearner(each, graph_of(), 0.01, by_pair=False)
        scores = each.over(graph_of())(*QUERIES.to(each.device).T)
        losses = [learner.step(learner.examples[::9], 1.0) for _ in range(3)]
        results.append([scores.cpu(), torch.stack(losses).cpu()])
    torch.testing.assert_close(*results, atol=1e-3, rtol=0)
