"""Finding a graph's likely missing facts, and the chance that each is true."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from kgplatform.learning.budget import Budget
from kgplatform.learning.calibration import Calibration
from kgplatform.learning.runs import Arrays, pack, unpack
from kgplatform.learning.triples import NO_TRIPLES, Doubles, Floats, Mask, among, both_ways, without
from kgplatform.links.boosting import Objective, Trees
from kgplatform.links.embedding import Embedding
from kgplatform.links.evidence import Candidates, Evidence, Search
from kgplatform.links.graph import Graph, build_graph
from kgplatform.links.mining import mine
from kgplatform.links.teaching import Rehearsal
from kgplatform.progress import bar
from kgplatform.store.snapshot import Integers, Snapshot

POOL = 2048  # The embedding searches this many of a relation's tails, so cost is linear.
CROSS_FITS = 3
KEPT = 0.1  # the share of unpromising candidates that is learned from

# Each of these is a share of facts that are present, so it falls when facts are hidden.
PRECISIONS = (
    "path_precision",
    *(
        f"{end}_{name}"
        for end in ("head", "tail")
        for name in ("precision", "precision_second", "expected")
    ),
)
RISING = (
    *PRECISIONS,
    *(
        "path_best",
        "path_second",
        "path_best_1",
        "path_best_2",
        "path_walk_best",
        "head_best",
        "tail_best",
    ),
    *(
        "score",
        "chance",
        "new_chance",
        "reverse_score",
        "reverse_chance",
        "head_likeness",
        "tail_likeness",
    ),
)
FREE = (
    *("head_answers", "tail_answers", "head_degree", "tail_degree", "head_fan_out", "tail_fan_out"),
    *("head_lacks", "tail_lacks", "links", "loop", "score_behind", "path_best_behind"),
)


def gather(
    snapshot: Snapshot,
    facts: Integers,
    embedding: Embedding | None,
    with_rules: bool,
    budget: Budget,
) -> Evidence:
    """The evidence to enrich from. A rehearsal and the real thing must build it alike."""
    graph = build_graph(facts, snapshot.num_nodes, len(snapshot.relations))
    return Evidence(graph, mine(graph, budget, strong=True) if with_rules else None, embedding)


def single_valued(graph: Graph) -> Mask:
    """By step: whether nearly all the heads that have an answer have only one."""
    heads = np.diff(graph.first_shuffled)
    several = np.bincount(graph.step, np.diff(graph.first_edge) > 1, graph.num_steps)
    return np.asarray(several <= 0.05 * heads)


def plausible_queries(graph: Graph, relation: int) -> tuple[Integers, int]:
    """The heads worth asking about, and the step to ask: each fact is sought from one end only.

    They are the heads that have the relation, and those whose other relations often come with it.
    """
    counts = np.diff(graph.first_shuffled)
    step = 2 * relation + int(counts[2 * relation + 1] > 1.2 * counts[2 * relation])
    has = np.zeros(graph.num_nodes, bool)
    has[graph.head[graph.groups_of(step)]] = True
    comes_with = np.bincount(graph.step[has[graph.head]], minlength=graph.num_steps) / (counts + 1)
    telling = np.flatnonzero((comes_with[graph.step] > 0.05) & ~has[graph.head])
    affinity = np.zeros(graph.num_nodes)
    np.maximum.at(affinity, graph.head[telling], comes_with[graph.step[telling]])
    others = np.flatnonzero(affinity)
    others = others[np.argsort(-affinity[others], kind="stable")[: 2 * counts[step] + 100]]
    return np.sort(np.concatenate([np.flatnonzero(has), others])), step


def scan(evidence: Evidence, relations: Sequence[int]) -> Iterator[Candidates]:
    """The candidates of all plausible queries that could take another answer."""
    graph, single = evidence.graph, single_valued(evidence.graph)
    asked = [plausible_queries(graph, relation) for relation in relations]
    heads = np.concatenate([NO_TRIPLES[:, 0], *(heads for heads, _ in asked)])
    steps = np.repeat([step for _, step in asked], [len(heads) for heads, _ in asked]).astype(
        np.int64
    )
    answers = graph.sizes(graph.groups(heads, steps))
    # A query with many answers is likely to lack many.
    widths = np.select([(answers > 0) & single[steps], answers <= 4, answers <= 32], [0, 4, 16], 64)
    with bar("Scoring", np.count_nonzero(widths), " queries") as shown:
        for width in (4, 16, 64):
            rows, size = np.flatnonzero(widths == width), 2**17 // width
            search = Search(width, width // 2, 0, POOL)
            for part in (rows[start : start + size] for start in range(0, len(rows), size)):
                found = evidence.candidates(heads[part], steps[part], search)
                taken = single[found.edges[:, 1] ^ 1] & (found.features["tail_answers"] > 0)
                yield found.where(~taken)
                shown.update(len(part))


def one_value_each(graph: Graph, edges: Integers) -> Mask:
    """Of edges sorted best first, those that give no single-valued relation a second value."""
    single = single_valued(graph)
    keep, filled = np.ones(len(edges), bool), set[tuple[int, int]]()
    for row, (head, step, tail) in enumerate(edges.tolist()):
        places = {place for place in [(head, step), (tail, step ^ 1)] if single[place[1]]}
        keep[row] = filled.isdisjoint(places)
        if keep[row]:
            filled |= places
    return keep


@dataclass(frozen=True, eq=False)
class Judge:
    """Gives each candidate of a scan the chance that it is true."""

    trees: list[Trees]
    calibration: Calibration

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        known: Integers,
        rehearsals: Sequence[Rehearsal],
        share: float,
        with_rules: bool,
        budget: Budget,
    ) -> Self | None:
        """Scan each rehearsal, which hides `share` of `known`, and learn what comes true.

        None if the budget ends before the first scan does.
        """
        tables: list[tuple[Floats, Mask, Doubles, Integers]] = []
        names: list[str] = []
        random = np.random.default_rng(0)
        scanning = budget.part(0.75)
        for rehearsal in rehearsals:
            if not scanning.left:
                break
            evidence = gather(
                snapshot,
                without(known, rehearsal.hidden),
                rehearsal.embedding,
                with_rules,
                scanning,
            )
            answers, parts = both_ways(rehearsal.hidden), []
            for found in scan(evidence, range(len(snapshot.relations))):
                if not scanning.left:
                    break
                names = [name for name in RISING + FREE if name in found.features]
                hit = among(found.edges, answers)
                sure = hit | _promising(found)
                keep = sure | (random.random(len(hit)) < KEPT)
                # A candidate recurs in other rehearsals, so it must always fall in the same part.
                part = found.edges[keep][:, ::2].sum(axis=1) % CROSS_FITS
                parts.append(
                    (found.matrix(names, keep), hit[keep], np.where(sure, 1, 1 / KEPT)[keep], part)
                )
            else:
                tables += parts
        if not tables and not scanning.left:
            return None
        rows, hit, weight, part = (
            map(np.concatenate, zip(*tables, strict=True)) if tables else [np.empty(0)] * 4
        )
        trees, scores = [], np.zeros(len(hit))
        for held in range(CROSS_FITS if len(np.unique(part[hit > 0])) == CROSS_FITS else 0):
            rest = part != held
            trees.append(
                Trees.fit(
                    rows[rest],
                    names,
                    _logistic_loss(hit[rest], weight[rest]),
                    100,
                    budget.part(0.8 / (CROSS_FITS - held)),
                    learning_rate=0.12,
                    num_leaves=int(np.clip(hit.sum() // 200, 6, 31)),
                    min_data_in_leaf=30,
                    lambda_l2=10,
                    max_delta_step=3,
                    feature_fraction=0.5,
                    monotone_constraints=[int(name in RISING) for name in names],
                )
            )
            scores[~rest] = trees[-1](rows[~rest])
        return cls(trees, Calibration.fit(scores, hit, weight, share))

    def confidence(self, found: Candidates, missing: float) -> Doubles:
        if not self.trees:
            return np.zeros(len(found.query))
        names = self.trees[0].names
        # Put the whole graph's precisions on the scale of the thinner one that was rehearsed on.
        scale = np.where(np.isin(names, PRECISIONS), 1 - self.calibration.hidden, 1)
        rows = found.matrix(names) * scale.astype(np.float32)
        return self.calibration.confidence(
            np.mean([trees(rows) for trees in self.trees], axis=0), missing
        )

    def arrays(self) -> Arrays:
        return asdict(self.calibration) | {"trees": pack([trees.text for trees in self.trees])}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        texts = unpack(arrays.pop("trees"))
        return cls([Trees(text) for text in texts], Calibration(**arrays))


def _promising(found: Candidates) -> Mask:
    floors = {"path_precision": 0.15, "head_precision": 0.5, "tail_precision": 0.5, "chance": -1.0}
    return np.asarray(
        np.any(
            [
                found.features[name] > floor
                for name, floor in floors.items()
                if name in found.features
            ],
            axis=0,
        )
    )


def _logistic_loss(hit: Mask, weight: Doubles) -> Objective:
    prior_odds = hit.sum() / max(weight[~hit].sum(), 1)

    def derivatives(scores: Doubles) -> tuple[Doubles, Doubles]:
        chance = 1 - 1 / (1 + prior_odds * np.exp(scores))
        return weight * (chance - hit), weight * chance * (1 - chance)

    return derivatives
