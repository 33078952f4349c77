"""Following a rule's body through the graph: the inner loop of mining, applying and explaining."""

from typing import NamedTuple

import numpy as np

from kgplatform.learning.kernels import kernel
from kgplatform.learning.triples import Floats
from kgplatform.links.graph import Graph, find_group
from kgplatform.store.snapshot import Integers

LONGEST = 6
MOST_PATHS = 2048  # at each depth; a hub with more edges than this says little and is passed over


class Paths(NamedTuple):
    """The paths from one start along one body, as a tree. Each array is [depth, path]."""

    node: Integers
    parent: Integers
    chance: Floats  # that a random walk along the body takes this path
    size: Integers  # [depth]


def room_for_paths() -> Paths:
    shape = (LONGEST + 1, MOST_PATHS)
    size = np.ones(LONGEST + 1, np.int64)
    return Paths(
        np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.ones(shape, np.float32), size
    )


@kernel
def follow(graph: Graph, paths: Paths, body: Integers, done: int) -> int:
    """Extend the paths from depth `done` along `body`, which -1 ends. Returns the work spent.

    No path visits an entity twice. That keeps a fact out of every path that predicts it.
    """
    first_group, steps, first_edge, tails = (
        graph.first_group,
        graph.step,
        graph.first_edge,
        graph.tail,
    )
    node, parent, chance, size = paths
    work = 0
    for depth in range(done, len(body)):
        if body[depth] < 0:
            break
        count = 0
        for path in range(size[depth]):
            group = find_group(first_group, steps, node[depth, path], body[depth])
            if group < 0:
                continue
            start, stop = first_edge[group], first_edge[group + 1]
            if count + stop - start > MOST_PATHS:
                continue
            share = chance[depth, path] / (stop - start)
            for edge in range(start, stop):
                level, earlier = depth, path
                while level >= 0 and node[level, earlier] != tails[edge]:
                    level, earlier = level - 1, parent[level, earlier]
                if level < 0:
                    node[depth + 1, count] = tails[edge]
                    parent[depth + 1, count] = path
                    chance[depth + 1, count] = share
                    count += 1
        size[depth + 1] = count
        work += size[depth] + count
    return work


def path_between(graph: Graph, paths: Paths, body: Integers, head: int, tail: int) -> list[int]:
    """The entities on the likeliest path along `body`, which must lead from `head` to `tail`."""
    paths.node[0, 0] = head
    follow(graph, paths, body, 0)
    length = int((body >= 0).sum())
    ends = slice(paths.size[length])
    path = np.argmax(paths.chance[length, ends] * (paths.node[length, ends] == tail))
    entities = []
    for depth in range(length, -1, -1):
        entities.append(int(paths.node[depth, path]))
        path = paths.parent[depth, path]
    return entities[::-1]
