"""Path rules, such as `language(X, Y) ← born_in(X, A), official_language(A, Y)`, and their use."""

from typing import Any, NamedTuple

import numpy as np

from kgplatform.learning.kernels import in_threads, kernel, shares
from kgplatform.learning.triples import Floats, Mask
from kgplatform.links.graph import Graph, find_group
from kgplatform.links.walks import Paths, follow, room_for_paths
from kgplatform.store.snapshot import Integers

SMOOTHING = 3  # wrong predictions granted to every rule, so that 2 of 2 does not beat 90 of 100

FEATURES = (
    "path_best",
    "path_second",
    "path_third",
    "path_sum",
    "path_rules",
    "path_precision",
    "path_walk_best",
    "path_walk_sum",
    "path_count",
    "path_rule",  # the number of the best rule, plus one
    "path_best_1",
    "path_best_2",
    "path_best_3",
    "path_best_longer",
)
BEST, SECOND, THIRD, SUM, RULES, PRECISION, WALK_BEST, WALK_SUM, COUNT, RULE, BY_LENGTH = range(11)


class Rules(NamedTuple):
    """One rule a row, sorted by step and then by body, so that neighbours share their walking."""

    step: Integers
    body: Integers  # [rules, LONGEST]: steps, padded with -1
    support: Integers  # right predictions, in a sample of the heads that have an answer
    cases: Integers  # all predictions for those heads
    confidence: Floats  # support / cases, smoothed
    precision: Floats  # the same over all heads, with an answer or not
    walk: Floats  # the chance that a random walk along the body ends on an answer

    def where(self, keep: Mask | Integers) -> "Rules":
        return Rules(*(column[keep] for column in self))  # type: ignore[arg-type]


def smoothed(support: Any, cases: Any) -> Any:
    return support / (cases + SMOOTHING)


def lengths(bodies: Integers) -> tuple[Integers, Integers]:
    """Each body's length, and the length of the prefix that it shares with the one before."""
    length = (bodies >= 0).sum(axis=1)
    shared = np.zeros_like(length)
    shared[1:] = (bodies[1:] == bodies[:-1]).cumprod(axis=1).sum(axis=1)
    return length, np.minimum(shared, length)


def apply_rules(
    graph: Graph,
    rules: Rules,
    heads: Integers,
    steps: Integers,
    offered: Integers,
    own: int,
    width: int,
    forced: int = 0,
) -> tuple[Integers, Floats]:
    """Choose `width` candidates for each query, and say what the rules make of each.

    They are the rules' `own` favourites, then as many as fit of those `offered` [queries, any];
    none twice, and no known answer but in the first `forced` columns offered. Returns the
    candidates [queries, width], padded with -1, and their `FEATURES` [queries, width, features].
    """
    tails = np.full((len(heads), width), -1)
    features = np.zeros((len(heads), width, len(FEATURES)), np.float32)
    spans = np.searchsorted(rules.step, np.column_stack([steps, steps + 1]))
    queries = np.column_stack([heads, steps, spans])
    length, shared = lengths(rules.body)

    def work(part: slice) -> None:
        _apply(
            graph,
            rules,
            length,
            shared,
            room_for_paths(),
            queries[part],
            offered[part],
            own,
            forced,
            tails[part],
            features[part],
        )

    in_threads(work, shares(len(heads)))
    return tails, features


@kernel
def _apply(
    graph: Graph,
    rules: Rules,
    length: Integers,
    shared: Integers,
    paths: Paths,
    queries: Integers,
    offered: Integers,
    own: int,
    forced: int,
    tails: Integers,
    features: Floats,
) -> None:
    num_nodes, width = len(graph.first_group) - 1, tails.shape[1]
    tally = np.zeros((num_nodes, features.shape[2]), np.float32)
    reached = np.empty(num_nodes, np.int64)
    last_rule = np.zeros(num_nodes, np.int64)
    taken = np.zeros(num_nodes, np.int64)  # by which query, counted from 1
    merits = np.empty(own + 1, np.float32)
    favourites = np.empty(own + 1, np.int64)
    for query in range(len(queries)):
        head, step, first, last = queries[query]
        paths.node[0, 0] = head
        count = 0
        for rule in range(first, last):
            done = shared[rule] if rule > first else 0
            if paths.size[done] == 0:
                for depth in range(done, length[rule]):
                    paths.size[depth + 1] = 0
                continue
            follow(graph, paths, rules.body[rule], done)
            depth, confidence = length[rule], rules.confidence[rule]
            by_length = BY_LENGTH + min(depth, 4) - 1
            for path in range(paths.size[depth]):
                end = paths.node[depth, path]
                walk = rules.walk[rule] * paths.chance[depth, path]
                tally[end, WALK_BEST] = max(tally[end, WALK_BEST], walk)
                tally[end, WALK_SUM] += walk
                tally[end, COUNT] += confidence
                if last_rule[end] == rule + 1:
                    continue
                if last_rule[end] == 0:
                    reached[count] = end
                    count += 1
                last_rule[end] = rule + 1
                if confidence > tally[end, BEST]:
                    tally[end, RULE] = rule + 1
                tally[end, THIRD] = max(tally[end, THIRD], min(tally[end, SECOND], confidence))
                tally[end, SECOND] = max(tally[end, SECOND], min(tally[end, BEST], confidence))
                tally[end, BEST] = max(tally[end, BEST], confidence)
                tally[end, SUM] += confidence
                tally[end, RULES] += 1
                tally[end, PRECISION] = max(tally[end, PRECISION], rules.precision[rule])
                tally[end, by_length] = max(tally[end, by_length], confidence)

        known = find_group(graph.first_group, graph.step, head, step)
        if known >= 0:
            for edge in range(graph.first_edge[known], graph.first_edge[known + 1]):
                taken[graph.tail[edge]] = query + 1
        kept = 0
        for i in range(count):  # An insertion sort that keeps only the best few.
            end, place = reached[i], kept
            if taken[end] == query + 1:
                continue
            merit = tally[end, BEST] + 0.2 * tally[end, SUM] + tally[end, WALK_SUM]
            while place > 0 and merits[place - 1] < merit:
                merits[place], favourites[place] = merits[place - 1], favourites[place - 1]
                place -= 1
            merits[place], favourites[place] = merit, end
            kept = min(kept + 1, own)
        chosen = 0
        for i in range(kept + offered.shape[1]):
            end = favourites[i] if i < kept else offered[query, i - kept]
            if chosen < width and end >= 0 and (taken[end] != query + 1 or 0 <= i - kept < forced):
                taken[end] = query + 1
                tails[query, chosen] = end
                for column in range(tally.shape[1]):
                    features[query, chosen, column] = tally[end, column]
                chosen += 1

        for i in range(count):
            last_rule[reached[i]] = 0
            for column in range(tally.shape[1]):
                tally[reached[i], column] = 0
