"""Label propagation over entity and relation links, after LightEA (Mao et al., 2022).

Each matched pair is a label. It spreads to the neighbours of its two entities, and two entities
are alike if they collect the same labels. Relations are labelled by the matched facts that they
join. One step from a label the vectors are sparse, and are kept exactly; two steps away they are
randomly projected. No entity collects its own label, so a seed can be judged like any other pair.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgplatform.alignment import matching
from kgplatform.alignment.problem import Side
from kgplatform.alignment.similarity import Dense, Sparse, matrix, scaled, unit, unit_rows
from kgplatform.learning.triples import Doubles, Floats, Mask, spans
from kgplatform.store.snapshot import Integers

DIM = 128
UNMATCHED = 0.1  # how much a neighbour that has no match yet counts against a pair
SHRINKAGE = 0.05  # so that one shared neighbour out of one is not perfect agreement
FAINTEST = 0.02


class Labels(NamedTuple):
    pairs: Integers
    weights: Doubles


class Links:
    """A graph's links as sparse matrices, in which what few entities have weighs most."""

    def __init__(self, side: Side) -> None:
        self.size, self.num_steps = size, num_steps = len(side), side.num_steps
        heads, steps, tails = side.edges.T

        def rarity(counts: Integers) -> Doubles:
            return np.asarray(np.log1p(size / counts) / np.log1p(size))

        joined, link = np.unique(heads * size + tails, return_inverse=True)
        starts, ends = np.divmod(joined, size)
        self.ends = np.column_stack([starts, ends])  # [links, 2]
        self.steps = matrix(1, link, steps, (len(joined), num_steps))  # [links, steps]
        degrees = np.bincount(starts, minlength=size)
        self.neighbours = matrix(rarity(degrees[ends]), starts, ends, (size, size))
        self.spread = unit_rows(self.neighbours)
        self.echo: Floats = (self.spread * self.spread.T).sum(axis=1)  # what two steps bring back

        # A role is a neighbour together with the step that leads to it, such as (born in, Paris).
        roles, role, fans = np.unique(tails * num_steps + steps, False, True, True)
        self.role_entity, self.role_step = np.divmod(roles, max(num_steps, 1))
        self.roles = matrix(rarity(fans)[role], heads, role, (size, len(roles)))

        used = matrix(1, heads, steps, (size, num_steps))
        used.data = np.log1p(used.data) * rarity(np.bincount(used.indices)[used.indices])
        self.profile = unit_rows(used)

    def roles_of(self, entities: Integers) -> tuple[Integers, Integers]:
        return spans(*np.searchsorted(self.role_entity, [entities, entities + 1]))


class Propagation:
    """What a set of labels says about any pair of entities."""

    def __init__(
        self, left: Links, right: Links, labels: Labels, random: np.random.Generator
    ) -> None:
        ones, others = labels.pairs.T
        matched = matrix(labels.weights, ones, others, (left.size, right.size))
        near, far = (np.minimum(matched.sum(axis=axis), 1) + UNMATCHED for axis in (1, 0))
        together, lefts, rights = coincidences(left, right, labels)
        found = together.tocoo()
        cosine = (found.data - 0.5) / np.sqrt((lefts[found.row] + 1) * (rights[found.col] + 1))
        kept = cosine > FAINTEST
        steps = matrix(np.sqrt(cosine[kept]), found.row[kept], found.col[kept], found.shape)

        self._neighbours = Sparse(
            scaled(left.neighbours @ matched, 1 / _lengths(left.neighbours, near)),
            scaled(right.neighbours, 1 / _lengths(right.neighbours, far)),
        )
        self._lengths = (
            _lengths(left.roles, near[left.role_entity]),
            _lengths(right.roles, far[right.role_entity]),
        )
        self._roles = Sparse(
            scaled(left.roles @ _matched_roles(left, right, labels, steps), 1 / self._lengths[0]),
            scaled(right.roles, 1 / self._lengths[1]),
        )
        self._relations = Sparse(unit_rows(left.profile @ steps), right.profile)
        vectors = random.standard_normal((len(labels.pairs), DIM), np.float32)
        self._two_steps = Dense(
            _two_steps(left, ones, labels.weights, vectors),
            _two_steps(right, others, labels.weights, vectors),
        )

    def shortlist(self, size: int, taken: Integers) -> Integers:
        """Pairs that share a label, leaving out the entities that are `taken`."""
        sides = []
        for end, parts in enumerate(zip(self._neighbours, self._roles, strict=True)):
            is_free = ~np.isin(np.arange(parts[0].shape[0]), taken[:, end])
            sides.append(scaled(sparse.hstack(parts, format="csr"), is_free.astype(np.float32)))
            sides[-1].eliminate_zeros()
        return Sparse(*sides).shortlist(size)

    def evidence(self, pairs: Integers) -> dict[str, Floats]:
        roles = self._roles.of(pairs)
        shared = roles * self._lengths[0][pairs[:, 0]] * self._lengths[1][pairs[:, 1]]
        return {
            "neighbours": self._neighbours.of(pairs),
            "facts": roles,
            "amount": np.log1p(4 * shared),
            "two_steps": self._two_steps.of(pairs),
            "relations": self._relations.of(pairs),
        }


def coincidences(
    left: Links, right: Links, labels: Labels
) -> tuple[sparse.csr_array, Doubles, Doubles]:
    """How often each two steps join the same matched entities, and how often each meets any."""
    best = matching.firsts(labels.pairs[:, 0], labels.weights)
    partner, weight = np.full(left.size, -1), np.zeros(left.size)
    partner[labels.pairs[best, 0]] = labels.pairs[best, 1]
    weight[labels.pairs[best, 0]] = labels.weights[best]
    twins = matching.positions(right.ends, partner[left.ends])
    both = np.flatnonzero(twins >= 0)
    near, far = left.steps[both], right.steps[twins[both]]
    sureness = weight[left.ends[both]].prod(axis=1)
    return sparse.csr_array(scaled(near, sureness).T @ far), sureness @ near, sureness @ far


def corroborated(left: Links, right: Links, pairs: Integers) -> Mask:
    """The pairs that are linked to another of them in both graphs, as few wrong ones are."""
    near = left.neighbours[pairs[:, 0]][:, pairs[:, 0]]
    far = right.neighbours[pairs[:, 1]][:, pairs[:, 1]]
    return np.asarray((near * far).sum(axis=1) > 0)


def _matched_roles(
    left: Links, right: Links, labels: Labels, steps: sparse.csr_array
) -> sparse.csr_array:
    """Two roles match as well as their entities and their steps do."""
    label, near = left.roles_of(labels.pairs[:, 0])
    owner, far = right.roles_of(labels.pairs[label, 1])
    label, near = label[owner], near[owner]
    shape = left.roles.shape[1], right.roles.shape[1]
    if not len(label):
        return matrix(0, near, far, shape)
    values = steps[left.role_step[near], right.role_step[far]] * labels.weights[label]
    return matrix(values[values > 0], near[values > 0], far[values > 0], shape)


def _lengths(features: sparse.csr_array, counted: Floats) -> Floats:
    return np.asarray(np.sqrt(features.power(2) @ counted + SHRINKAGE))


def _two_steps(links: Links, entities: Integers, weights: Doubles, vectors: Floats) -> Floats:
    owners = matrix(
        np.sqrt(weights), entities, np.arange(len(entities)), (links.size, len(entities))
    )
    own = owners @ vectors
    return unit(links.spread @ (links.spread @ own) - links.echo[:, None] * own, least=1e-3)
