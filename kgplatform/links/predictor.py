"""A trained model beside the graph as it is now."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from kgplatform.errors import KGPlatformError
from kgplatform.learning.budget import Budget
from kgplatform.learning.classification import accuracy
from kgplatform.learning.device import choose_device, seeded
from kgplatform.learning.ranking import (
    CHUNK,
    PROTOCOL,
    Evaluator,
    by_relation,
    frequency_baseline,
    summarise,
)
from kgplatform.learning.runs import Run
from kgplatform.learning.triples import NO_TRIPLES, among, as_facts, sample, union, without
from kgplatform.links import enrichment
from kgplatform.links.embedding import Embedding
from kgplatform.links.evidence import Evidence
from kgplatform.links.explanations import Explainer
from kgplatform.links.graph import Graph, build_graph
from kgplatform.links.judge import Judge
from kgplatform.links.learner import Recipe
from kgplatform.links.recipes import count_rehearsals
from kgplatform.links.reranker import Ranker
from kgplatform.links.saved import Saved
from kgplatform.links.teaching import HIDDEN, Rehearsal, Teacher, fold
from kgplatform.progress import log
from kgplatform.store.snapshot import Integers, Snapshot

if TYPE_CHECKING:
    from kgplatform.links.gnn.pathgnn import PathGNN


def load(folder: str | Path, snapshot: Snapshot, device: str | None = None) -> "Predictor":
    """The run in `folder`, ready to answer about `snapshot`, which may have changed since.

    For a run of `pathgnn` it may be another graph altogether, whose relations have the same ids.
    """
    return Predictor(Run.open(folder), snapshot, choose_device(device))


class Predictor:
    def __init__(self, run: Run, snapshot: Snapshot, device: torch.device) -> None:
        self.run, self.snapshot, self.device = run, snapshot, device
        self._saved = Saved(run, snapshot, device)
        transferred = run.model == "pathgnn" and self._saved.is_new.all()
        if run.fingerprint != snapshot.fingerprint and not transferred:
            log.warning(
                "This model is older than its graph. Train again to learn from the changes."
            )

    def evaluate(self, split: str = "test") -> dict[str, Any]:
        """Rank the facts of a split, `test` or `valid`, beside a frequency baseline.

        Validation figures flatter a re-ranker, which is fitted on most of those facts.
        """
        if split not in ("test", "valid"):
            raise KGPlatformError(f"There is no split called {split!r}. Use test or valid.")
        snapshot, saved = self.snapshot, self._saved
        valid, test = (self._held_out(name) for name in ("valid", "test"))
        test = without(test, saved.triples("valid"))
        facts = test if split == "test" else without(valid, test)
        if not len(facts):
            raise KGPlatformError(
                f"The graph has no {split} facts left that this model has not seen. Train again."
            )
        train = without(snapshot.facts, valid, test)
        evidence = Evidence(
            self._graph(train), saved.rules, saved.embedding("evaluated", train), saved.network
        )
        ranker = self._ranker(evidence)
        evaluator = Evaluator(self._known, snapshot.num_nodes, self.device)
        ranks = evaluator.ranks(ranker, facts)
        baseline = evaluator.ranks(frequency_baseline(train, snapshot.num_nodes), facts)
        figures = {
            "protocol": PROTOCOL,
            "split": split,
            **summarise(ranks),
            "facts": len(facts),
            "baseline": {"name": "frequency", **summarise(baseline)},
            "relations": by_relation(
                ranks, facts, snapshot.relations.ids, snapshot.relations.names
            ),
        }
        false = snapshot.test_negatives if split == "test" else snapshot.valid_negatives
        if len(false) and len(snapshot.valid_negatives) and len(valid):
            tuning = sample(valid, 5000), sample(snapshot.valid_negatives, 5000)
            figures["hard_negative_accuracy"] = accuracy(
                ranker.plausibility, tuning, (facts, false)
            )
        return figures

    def predict(self, queries: Integers, top: int = 10) -> pd.DataFrame:
        """The best new answers to each (head, relation, tail) row with -1 at the end to find."""
        heads, steps = self._directed(queries)
        evidence, num_nodes = self._evidence, self.snapshot.num_nodes
        # Facts go missing at random, as in a rehearsal, unless the graph's split shows how.
        ranker = replace(self._ranker(evidence), rehearsed=not len(self.snapshot.valid))
        ruled_out = self._graph(np.concatenate([self.snapshot.facts, self.snapshot.rejected]))
        top = max(min(top, num_nodes), 0)
        tails, scores = np.full((len(heads), top), -1), np.zeros((len(heads), top))
        # An entity that came after training has only a guessed vector, so the rules answer for it.
        by_rules = self._saved.is_new[heads] & (evidence.rules is not None)
        for scorer, chosen in [(ranker, ~by_rules), (Ranker.named("rules", evidence), by_rules)]:
            order = np.flatnonzero(chosen)[np.argsort(steps[chosen], kind="stable")]
            size = max(CHUNK // num_nodes, 1)
            for rows in (order[start : start + size] for start in range(0, len(order), size)):
                table = scorer(*self._tensors(heads[rows], steps[rows]))
                table[
                    self._tensors(*ruled_out.members(ruled_out.groups(heads[rows], steps[rows])))
                ] = -torch.inf
                best = table.topk(top)
                scores[rows] = best.values.cpu().numpy()
                tails[rows] = np.where(np.isinf(scores[rows]), -1, best.indices.cpu().numpy())
        found = tails >= 0
        reasons = Explainer(evidence, self.snapshot).reasons(heads, steps, tails)
        return pd.DataFrame(
            {
                "query": np.nonzero(found)[0],
                "entity": tails[found],
                "score": scores[found],
                "reason": reasons,
            }
        )

    def propose(
        self,
        min_confidence: float = 0.8,
        relations: Sequence[int] | None = None,
        missing: float = 0.1,
    ) -> pd.DataFrame:
        """The graph's likely missing facts, if it lacks the share `missing` of its true ones."""
        if not (0 <= min_confidence <= 1 and 0 < missing < 1):
            raise KGPlatformError(
                "--min-confidence and --missing are between 0 and 1, such as 0.5."
            )
        snapshot, judge, evidence = self.snapshot, self._judge, self._whole_evidence
        ruled_out = union(snapshot.rejected, snapshot.valid_negatives, snapshot.test_negatives)
        edges, confidence = [NO_TRIPLES], [np.empty(0)]
        for found in enrichment.scan(
            evidence,
            range(len(snapshot.relations)) if relations is None else sorted(set(relations)),
        ):
            chances = judge.confidence(found, snapshot, missing)
            keep = (
                (chances >= min_confidence)
                & (chances > 0)
                & ~among(as_facts(found.edges), ruled_out)
            )
            edges.append(found.edges[keep])
            confidence.append(chances[keep])
        all_edges, chances = np.concatenate(edges), np.concatenate(confidence)
        order = np.argsort(-chances, kind="stable")
        order = order[enrichment.one_value_each(evidence.graph, all_edges[order])]
        chosen = all_edges[order]
        table = pd.DataFrame(as_facts(chosen), columns=["head", "relation", "tail"])
        reasons = Explainer(evidence, snapshot).reasons(
            chosen[:, 0], chosen[:, 1], chosen[:, 2:].copy()
        )
        return table.assign(confidence=chances[order], reason=reasons)

    def calibration(self, missing: float = 0.1) -> pd.DataFrame:
        """How the confidences fared on hidden facts, in bins of rising confidence."""
        return self._judge.calibration.table(missing)

    def rules(self) -> pd.DataFrame:
        """The rules in words, surest first: `support` of `cases` came true."""
        if not self._saved.rules:
            raise KGPlatformError(
                "This run has no rules. Train with --model links or --model rules."
            )
        return Explainer(self._evidence, self.snapshot).table()

    @cached_property
    def _known(self) -> Integers:
        return union(self.snapshot.facts, self.snapshot.valid, self.snapshot.test)

    @cached_property
    def _embedding(self) -> Embedding | None:
        stage = "final" if "final" in self.run.settings["parts"] else "evaluated"
        return self._saved.embedding(stage, self.snapshot.facts)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(
            self._graph(self.snapshot.facts),
            self._saved.rules,
            self._embedding,
            self._saved.network,
        )

    @cached_property
    def _whole_evidence(self) -> Evidence:
        return enrichment.gather(
            self.snapshot, self._known, self._embedding, self._scanner, self._with_rules, Budget()
        )

    @property
    def _scanner(self) -> "PathGNN | None":
        """The network is slow over a whole graph, so it enriches only where it is alone."""
        return None if self._embedding else self._saved.network

    @property
    def _with_rules(self) -> bool:
        return self.run.model in ("links", "rules")

    @cached_property
    def _judge(self) -> Judge:
        """The run's judge. If training left none, one is fitted now and added to the run."""
        if judge := self._saved.judge():
            return judge
        log.info("Calibrating confidence. This is done once for a model.")
        facts, seed = self.snapshot.facts, self.run.settings["seed"]
        folds = [
            fold(self.snapshot, facts, number, seed)
            for number in range(count_rehearsals(len(facts)))
        ]
        with seeded(seed, self.device):
            rehearsals = [
                Rehearsal(hidden, self._imitate(without(facts, hidden)), self._scanner)
                for hidden in folds
            ]
        share = HIDDEN * len(facts) / len(self._known)
        judge = Judge.fit(self.snapshot, self._known, rehearsals, share, self._with_rules, Budget())
        assert judge  # Only a lack of time gives none.
        with suppress(OSError):  # A read-only run works too, at the cost of doing this again.
            self.run.write("judge", judge.arrays())
        return judge

    def _imitate(self, facts: Integers) -> Embedding | None:
        """An embedding of `facts` that is trained as the run's was, even if that was cut short."""
        if not self._embedding:
            return None
        recipe = Recipe(**self.run.settings["embedding"])
        if not self.run.settings["warm"]:
            recipe = replace(recipe, epochs=min(recipe.epochs, self.run.curve[-1]["epoch"]))
        return Teacher(self.snapshot, self._embedding.scoring, recipe, self.device).teach(
            facts, Budget()
        )[0]

    def _ranker(self, evidence: Evidence) -> Ranker:
        return Ranker.named(self.run.settings["ranker"], evidence, self._saved.reranker)

    def _held_out(self, split: str) -> Integers:
        """The graph's facts of that split, or else the run's; none that the model trained on."""
        facts = getattr(self.snapshot, split)
        if not len(facts):
            facts = self._saved.triples(split)
            facts = facts[among(facts, self._known)]
        return without(facts, self._saved.triples("train"))

    def _directed(self, queries: Integers) -> tuple[Integers, Integers]:
        heads, relations, tails = np.asarray(queries, np.int64).reshape(-1, 3).T
        given = np.maximum(heads, tails)
        one_end = (
            (np.minimum(heads, tails) == -1) & (given >= 0) & (given < self.snapshot.num_nodes)
        )
        if not np.all(one_end & (relations >= 0) & (relations < len(self.snapshot.relations))):
            raise KGPlatformError(
                "A query needs a relation and one entity of this graph, and -1 at the end to find."
            )
        return given, 2 * relations + (heads < 0)

    def _graph(self, facts: Integers) -> Graph:
        return build_graph(facts, self.snapshot.num_nodes, len(self.snapshot.relations))

    def _tensors(self, *arrays: Integers) -> tuple[torch.Tensor, ...]:
        return tuple(torch.from_numpy(array).to(self.device) for array in arrays)
