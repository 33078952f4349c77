"""Disambiguation as a generalised travelling-salesman problem.

The route visits one candidate of each phrase, in any order. A leg costs its hops, and a visit
costs what the text holds against the candidate. The paper approximates the route; a question has
so few phrases that dynamic programming over their subsets finds the best one.
"""

import numpy as np

from kgplatform.learning.triples import Doubles
from kgplatform.questions.linking.distances import Lists
from kgplatform.store.snapshot import Integers

MOST_PHRASES = 8  # in one route; a longer question takes several
HOP = 0.2  # in the text's log odds
FAME = 0.25  # the same, for the logarithm of an entity's degree


def choose(lists: Lists) -> list[int]:
    """The chosen candidates, one for each phrase."""
    visit = -lists.score - FAME * np.log1p(lists.degree)
    chosen = []
    for part in np.unique(lists.phrase // MOST_PHRASES):
        rows = np.flatnonzero(lists.phrase // MOST_PHRASES == part)
        legs = HOP * lists.hops[np.ix_(rows, rows)]
        chosen += rows[shortest(lists.phrase[rows] % MOST_PHRASES, visit[rows], legs)].tolist()
    return sorted(chosen)


def shortest(cluster: Integers, visit: Doubles, legs: Doubles) -> list[int]:
    """The cheapest path through one node of each cluster (Held and Karp, 1962)."""
    nodes, bit = np.arange(len(cluster)), 1 << cluster
    everywhere = int(np.bitwise_or.reduce(bit))
    cost = np.full((everywhere + 1, len(nodes)), np.inf)  # [clusters visited, last node]
    cost[bit, nodes] = visit
    for visited in range(1, everywhere):
        ahead = nodes[bit & visited == 0]
        arrival = (cost[visited][:, None] + legs[:, ahead]).min(axis=0)
        cost[visited | bit[ahead], ahead] = arrival + visit[ahead]

    path, visited = [int(cost[everywhere].argmin())], everywhere
    while visited := visited ^ int(bit[path[-1]]):
        path.append(int((cost[visited] + legs[:, path[-1]]).argmin()))
    return path
