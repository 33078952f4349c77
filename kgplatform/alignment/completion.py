"""Answer a link query on one graph through the other: cross over, look, and come back."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax

from kgplatform.alignment.kdcoe.facts import SHARPNESS
from kgplatform.alignment.problem import Side
from kgplatform.alignment.propagation import Labels, Links, coincidences
from kgplatform.alignment.saved import Alignment
from kgplatform.learning.runs import unpack
from kgplatform.learning.triples import Floats, both_ways
from kgplatform.store import pairs
from kgplatform.store.snapshot import Integers, Snapshot

Answer = tuple[int, float, str]


class Bridge:
    """A fact of the far graph answers a query as surely as its ends and its relation match.

    After those answers, `kdcoe` adds what the far graph's TransE expects, stated or not.
    """

    def __init__(self, alignment: Alignment, near: Snapshot, far: Snapshot) -> None:
        self._near, self._far = near, far
        table = alignment.correspondence()
        table = pairs.by_id(table.assign(id=table["match"]), near.entities, far.entities)
        labels = Labels(table[pairs.ENDS].to_numpy(), table["confidence"].to_numpy())
        self._there = {a: (b, sure) for (a, b), sure in zip(*labels, strict=True)}
        self._back = {b: (a, sure) for a, (b, sure) in self._there.items()}
        sides = [Side("", snapshot, [], []) for snapshot in (near, far)]
        self._together, _, self._counts = coincidences(Links(sides[0]), Links(sides[1]), labels)
        self._edges = _by_head(sides[1].edges)
        self._known = _by_head(both_ways(np.concatenate([near.facts, near.rejected])))
        self._space = _Space(alignment, near, table) if alignment.run.has("vectors") else None

    def predict(self, queries: Integers, top: int) -> pd.DataFrame:
        """`queries` is [count, 3], with -1 at the end to find."""
        rows = []
        for number, (head, relation, tail) in enumerate(queries[:, :3].tolist()):
            entity, step = (head, 2 * relation) if tail < 0 else (tail, 2 * relation + 1)
            known = _leaving(self._known, entity)
            seen = {entity, *known[known[:, 1] == step, 2].tolist()}
            answers = sorted(self._stated(entity, step), key=lambda answer: -answer[1])
            if self._space:
                scale = answers[-1][1] if answers else 1.0
                answers += self._space.expected(entity, step, top + len(seen), scale)
            fresh: dict[int, Answer] = {}
            for answer in answers:
                if answer[0] not in seen:
                    fresh.setdefault(answer[0], answer)
            rows += [(number, *answer) for answer in list(fresh.values())[:top]]
        return pd.DataFrame(rows, columns=["query", "entity", "score", "reason"])

    def _stated(self, entity: int, step: int) -> Iterator[Answer]:
        twin, sure = self._there.get(entity, (-1, 0.0))
        carries = self._together[[step]].toarray()[0] / (self._counts + 1)
        names, relations = self._far.entities.names, self._far.relations.names
        for _, far_step, end in _leaving(self._edges, twin).tolist():
            if end in self._back and carries[far_step]:
                answer, also_sure = self._back[end]
                head, tail = (end, twin) if far_step % 2 else (twin, end)
                reason = (
                    f"the other graph has: {names[head]}, {relations[far_step // 2]}, {names[tail]}"
                )
                yield int(answer), float(sure * also_sure * carries[far_step]), reason


class _Space:
    """The far graph's TransE, in which only the entities that have a match can answer."""

    def __init__(self, alignment: Alignment, near: Snapshot, matched: pd.DataFrame) -> None:
        vectors = alignment.run.read("vectors")
        relations = unpack(vectors["relation_ids"])
        self._entities = _rows(alignment.left.ids, vectors["left"], near.entities.ids)
        self._relations = _rows(relations, vectors["relations"], near.relations.ids)
        self._answers = matched["entity"].to_numpy()
        self._ends = _rows(alignment.right.ids, vectors["right"], matched["id"].tolist())

    def expected(self, entity: int, step: int, count: int, scale: float) -> list[Answer]:
        if not (len(self._answers) and self._entities[entity].any()):
            return []
        point = self._entities[entity] + (-1) ** step * self._relations[step // 2]
        chances = softmax(SHARPNESS * self._ends @ point)
        return [
            (
                int(self._answers[i]),
                scale * float(chances[i]),
                "the other graph's TransE expects it",
            )
            for i in np.argsort(-chances)[:count]
        ]


def _rows(ids: list[str], vectors: Floats, wanted: list[str]) -> Floats:
    """The vector of each wanted id. One that is newer than the model gets zeros."""
    padded = np.concatenate([vectors, np.zeros_like(vectors[:1])])
    return padded[pd.Index(ids).get_indexer(pd.Index(wanted))]


def _by_head(edges: Integers) -> Integers:
    return np.asfortranarray(edges[np.argsort(edges[:, 0], kind="stable")])


def _leaving(edges: Integers, head: int) -> Integers:
    start, stop = np.searchsorted(edges[:, 0], [head, head + 1])
    return edges[start:stop]
