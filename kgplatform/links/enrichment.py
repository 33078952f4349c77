"""Finding the candidates for a graph's missing facts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kgplatform.learning.budget import Budget
from kgplatform.learning.triples import NO_TRIPLES, Mask
from kgplatform.links.embedding import Embedding
from kgplatform.links.evidence import Candidates, Evidence, Search
from kgplatform.links.graph import Graph
from kgplatform.progress import bar
from kgplatform.store.snapshot import Integers, Snapshot

if TYPE_CHECKING:
    from kgplatform.links.gnn.pathgnn import PathGNN

POOL = 2048  # The embedding searches this many of a relation's tails, so cost is linear.


def gather(
    snapshot: Snapshot,
    facts: Integers,
    embedding: Embedding | None,
    network: "PathGNN | None",
    with_rules: bool,
    budget: Budget,
) -> Evidence:
    """The evidence to enrich from. A rehearsal and the real thing must build it alike."""
    evidence = Evidence.of(snapshot, facts[:, :3], embedding, network)
    return evidence.mined(budget, strong=True) if with_rules else evidence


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
    with bar("Scoring", int(np.count_nonzero(widths)), " queries") as shown:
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
