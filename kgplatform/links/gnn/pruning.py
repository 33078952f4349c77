"""Which edges a layer of the path network follows, out of all that leave its frontier."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from kgplatform.links.gnn.adjacency import Adjacency
from kgplatform.links.gnn.ragged import best, running_totals, spans

EDGES_PER_SENDER = 6


class Hops(NamedTuple):
    """One row for each group of edges that leaves a query's frontier."""

    asker: Tensor  # the query
    sender: Tensor  # a position in the frontier
    group: Tensor

    def at(self, rows: Tensor) -> "Hops":
        return Hops(*(column.index_select(0, rows) for column in self))


@torch.no_grad()
def expand(
    graph: Adjacency,
    frontier: Tensor,
    promise: Tensor,
    attention: Callable[[Hops], Tensor],
    queries: int,
    most_edges: int,
) -> tuple[Hops, Tensor, Tensor]:
    """Take each query's most promising entities, then their best hops until `most_edges` are full.

    Returns the hops, and for each of their edges its hop and the key that it reaches. A key, there
    and in `frontier`, is query * num_nodes + entity.
    """
    asker, node = frontier // graph.num_nodes, frontier % graph.num_nodes
    senders = best(asker, promise, queries, max(most_edges // EDGES_PER_SENDER, 1))
    starts, stops = graph.first_group[node[senders]], graph.first_group[node[senders] + 1]
    owners, groups = spans(starts, stops - starts)
    hops = Hops(asker[senders][owners], senders[owners], groups)

    priority = attention(hops).masked_fill_(graph.size[hops.group] == 0, -torch.inf)
    hops = hops.at(best(hops.asker, priority, queries, most_edges // 2))
    sizes = graph.size[hops.group].clamp(max=most_edges // 2)  # A hub leaves room for others.
    fitting = (running_totals(hops.asker, sizes) <= most_edges).nonzero()[:, 0]
    hops = hops.at(fitting)
    source, edges = spans(graph.first_edge[hops.group], sizes[fitting])
    return hops, source, hops.asker[source] * graph.num_nodes + graph.tail[edges]
