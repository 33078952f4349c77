"""Each scoring function against a slow, plain formula, and against PyG where it has the same."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import normalize

from kgplatform.links.embedding import Embedding
from kgplatform.links.learner import KnownAnswers, Negatives
from kgplatform.links.models import SCORINGS

NODES, DIM = 7, 8


def numbers(vector):
    return vector[::2] + 1j * vector[1::2]


def transh(h, r, t):
    normal = r[DIM:] / np.linalg.norm(r[DIM:])
    h, r, t = (vector - (vector @ normal) * normal for vector in (h, r[:DIM], t))
    return -np.linalg.norm(h + r - t)


FORMULAS = {
    "complex": lambda h, r, t: (numbers(h) * numbers(r) * numbers(t).conj()).sum().real,
    "distmult": lambda h, r, t: (h * r * t).sum(),
    "transe": lambda h, r, t: -np.linalg.norm(h + r - t),
    "transh": transh,
    "rotate": lambda h, r, t: -np.linalg.norm(numbers(h) * np.exp(1j * r) - numbers(t)),
}
EDGES = torch.cartesian_prod(torch.arange(NODES), torch.arange(2), torch.arange(NODES))


def embedding_of(name, seed=0):
    random, scoring = torch.Generator().manual_seed(seed), SCORINGS[name]
    entities = normalize(torch.randn(NODES, DIM, generator=random))
    return Embedding(
        scoring, entities, torch.randn(2, int(DIM * scoring.relation_width), generator=random)
    )


@pytest.mark.parametrize("name", SCORINGS)
@settings(max_examples=5)
@given(seed=st.integers(0, 999))
def test_scores_agree_with_the_plain_formula(name, seed):
    model = embedding_of(name, seed)
    entities, steps = model.entities.double().numpy(), model.steps.double().numpy()
    expected = [FORMULAS[name](entities[h], steps[s], entities[t]) for h, s, t in EDGES.tolist()]
    heads, asked, _ = EDGES[::NODES].T
    np.testing.assert_allclose(model.score_edges(EDGES), expected, atol=2e-3)
    np.testing.assert_allclose(model(heads, asked).ravel(), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["complex", "distmult", "transe", "rotate"])
@torch.no_grad()
def test_scores_agree_with_pyg(name):
    from torch_geometric.nn import kge

    ours = embedding_of(name)
    theirs = {
        "complex": lambda: kge.ComplEx(NODES, 2, DIM // 2),
        "distmult": lambda: kge.DistMult(NODES, 2, DIM),
        "transe": lambda: kge.TransE(NODES, 2, DIM, p_norm=2),
        "rotate": lambda: kge.RotatE(NODES, 2, DIM // 2, margin=0),
    }[name]()
    for table, prefix in [(ours.entities, "node_emb"), (ours.steps, "rel_emb")]:
        if hasattr(theirs, f"{prefix}_im"):
            getattr(theirs, f"{prefix}_im").weight.copy_(table[:, 1::2])
            table = table[:, ::2]
        getattr(theirs, prefix).weight.copy_(table)
    np.testing.assert_allclose(ours.score_edges(EDGES), theirs(*EDGES.T), atol=2e-3)


@pytest.mark.parametrize(("name", "width"), [("complex", 2), ("distmult", 1)])
def test_the_shortcuts_of_bilinear_models_are_exact(name, width):
    model = embedding_of(name)
    vectors = model.entities.clone().requires_grad_()
    vectors.unflatten(1, (-1, width)).norm(dim=2).pow(3).sum().backward()
    torch.testing.assert_close(model.scoring.shrinkage(model.entities), vectors.grad)
    heads, steps, tails = EDGES.T
    between = model.scoring.relation_query(model.entities[heads], model.entities[tails])
    torch.testing.assert_close((between * model.steps[steps]).sum(dim=1), model.score_edges(EDGES))


@pytest.mark.parametrize("count", [5, 20, 99])
def test_negatives_are_distinct_and_drawn_as_often_as_they_claim(count):
    torch.manual_seed(0)
    star = torch.tensor([[0, 0, tail] for tail in range(1, 30)])
    negatives, weighted = Negatives(star, 30, count), torch.zeros(30)
    for _ in range(2000):
        entities, log_chances = negatives.draw()
        assert len(entities.unique()) == min(count, 30)
        weighted[entities] += (-log_chances).exp() / 2000
    np.testing.assert_allclose(weighted, 1, atol=0.25)


def test_known_answers_are_always_recognised_and_others_seldom():
    facts = torch.randint(50, (400, 3), generator=torch.Generator().manual_seed(0))
    heads, relations, tails = facts.T
    known = KnownAnswers(facts, 50)
    for ends, steps, answers in [(heads, 2 * relations, tails), (tails, 2 * relations + 1, heads)]:
        marks = known.among(ends, steps, torch.arange(50))
        assert marks[torch.arange(400), answers].all()
        assert marks.float().mean() < 0.05
