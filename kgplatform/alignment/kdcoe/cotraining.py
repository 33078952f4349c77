"""Each half learns from the pairs so far, and adds those that it is sure of, until none is new."""

import numpy as np
import torch

from kgplatform.alignment import matching, weighing
from kgplatform.alignment.confidence import Confidence, Proposals
from kgplatform.alignment.kdcoe.facts import FactLearner, Translations
from kgplatform.alignment.kdcoe.texts import Reader, TextLearner
from kgplatform.alignment.problem import Outcome, Problem, Scored, Settings
from kgplatform.alignment.similarity import Dense
from kgplatform.errors import KGPlatformError
from kgplatform.learning import loop
from kgplatform.learning.runs import Point, pack
from kgplatform.learning.triples import Floats, union, without
from kgplatform.progress import log
from kgplatform.store.snapshot import Integers

MOST_ROUNDS = 8
FACT_EPOCHS, TEXT_EPOCHS = (20, 3), (6, 1)  # in the first round, and in each later one
FACT_BATCH, TEXT_BATCH = 4096, 256
FEWEST_STEPS = 30
SURE = 0.8
SHORTLIST = 20


def fit(problem: Problem, settings: Settings) -> Outcome:
    _check(problem, settings)
    device, held_out = settings.device, problem.seeds[settings.held_out]
    given = union(problem.seeds[~settings.held_out], problem.accepted)
    translations = Translations(problem).to(device)
    reader = Reader(problem, settings.encoder).to(device)
    by_facts, by_texts = FactLearner(translations), TextLearner(reader)
    facts = torch.from_numpy(translations.facts).to(device)

    def judged(name: str, view: Dense) -> Scored:
        shortlist, size = view.shortlist_of_rest(SHORTLIST, given), len(problem.right)
        return weighing.judge(lambda pairs: {name: view.of(pairs)}, shortlist, held_out, size)[0]

    pairs, curve, parts = given, list[Point](), dict[str, Scored]()
    for number in range(MOST_ROUNDS):
        budget, later = settings.budget.part(0.5), min(number, 1)
        by_facts.pairs = torch.from_numpy(pairs).to(device)
        schedule = _schedule(FACT_EPOCHS[later], FACT_BATCH, len(facts))
        curve += loop.fit(by_facts, facts, schedule, budget.part(0.6))
        schedule = _schedule(TEXT_EPOCHS[later], TEXT_BATCH, len(pairs))
        loop.fit(by_texts, by_facts.pairs, schedule, budget.part(0.5))

        views = {"facts": translations.view(problem), "text": reader.view()}
        halves = {name: judged(name, view) for name, view in views.items()}
        parts = parts or {f"{name} alone": scored for name, scored in halves.items()}
        count = len(pairs)
        for scored in halves.values():
            new = without(_sure(problem, scored, given, held_out), problem.rejected)
            pairs = np.concatenate([pairs, new[matching.free(new, pairs)]])
        log.info("Round %d of co-training found %d new pairs.", number + 1, len(pairs) - count)
        if len(pairs) == count or not settings.budget.left:
            break

    def evidence(found: Integers) -> dict[str, Floats]:
        """Zero-shot: where an entity has no facts, its text speaks for both halves."""
        text, structure = views["text"].of(found), views["facts"].of(found)
        has_facts = problem.left.has_facts[found[:, 0]] & problem.right.has_facts[found[:, 1]]
        return {"facts": np.where(has_facts, structure, text), "text": text}

    shortlist = union(*(scored.pairs for scored in halves.values()))
    both, weights = weighing.judge(evidence, shortlist, held_out, len(problem.right))
    parts |= {f"{name}, co-trained": scored for name, scored in halves.items()}
    trust, texts = np.ones(len(problem.seeds)), {"text": views["text"]}
    vectors = translations.arrays() | {"relation_ids": pack(problem.left.snapshot.relations.ids)}
    return Outcome(both, both, trust, curve, weights, texts, parts, vectors)


def _check(problem: Problem, settings: Settings) -> None:
    for side in (problem.left, problem.right):
        if not (any(side.names) and len(side.edges)):
            raise KGPlatformError(
                f"kdcoe needs both the facts and the names of {side.graph}. Use the default model."
            )
    if not settings.held_out.any():
        raise KGPlatformError("kdcoe needs at least 5 seeds. Give more, or use the default model.")


def _schedule(epochs: float, batch_size: int, examples: int) -> loop.Schedule:
    fewest = FEWEST_STEPS * min(batch_size / examples, 1)
    return loop.Schedule(max(epochs, fewest), batch_size, checks=1)


def _sure(problem: Problem, scored: Scored, given: Integers, held_out: Integers) -> Integers:
    proposals = Proposals.of(problem, scored, given)
    return proposals.pairs[Confidence.fit(proposals, held_out)(proposals) >= SURE]
