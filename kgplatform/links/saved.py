"""A run's parts, read back in the numbering of the graph as it is now."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch

from kgplatform.errors import KGPlatformError
from kgplatform.learning.runs import Arrays, Run, pack, unpack
from kgplatform.learning.splits import Split
from kgplatform.learning.triples import Floats, among, union, with_periods
from kgplatform.links.boosting import Trees
from kgplatform.links.embedding import Embedding
from kgplatform.links.judge import Judge
from kgplatform.links.models import SCORINGS, TIMED
from kgplatform.links.rules import Rules
from kgplatform.links.time.dating import Dater
from kgplatform.links.time.embedding import DatedEmbedding
from kgplatform.store.snapshot import Integers, Snapshot

if TYPE_CHECKING:
    from kgplatform.links.gnn.pathgnn import PathGNN


def graph_arrays(snapshot: Snapshot, split: Split, first_hidden: Integers) -> Arrays:
    """What a run keeps of its graph. `first_hidden` was also kept from its first embedding."""
    ids = {"entities": pack(snapshot.entities.ids), "relations": pack(snapshot.relations.ids)}
    triples = vars(split) | {"first_hidden": first_hidden}
    periods = {f"{name}_periods": rows[:, 3] for name, rows in triples.items() if rows.shape[1] > 3}
    return ids | periods | {name: rows[:, :3].astype(np.int32) for name, rows in triples.items()}


class Saved:
    """Whatever names an entity or a relation that the graph has lost is left out."""

    def __init__(self, run: Run, snapshot: Snapshot, device: torch.device) -> None:
        self.run, self._snapshot, self._device = run, snapshot, device
        self._graph = run.read("graph")
        self._entities, self._relations = (
            np.array([now.numbers.get(id, -1) for id in unpack(self._graph[name])], np.int64)
            for name, now in [("entities", snapshot.entities), ("relations", snapshot.relations)]
        )
        self._steps = np.where(
            self._relations[:, None] < 0, -1, 2 * self._relations[:, None] + [0, 1]
        ).ravel()
        self.is_new = np.ones(snapshot.num_nodes, bool)
        self.is_new[self._entities[self._entities >= 0]] = False

    @property
    def has_periods(self) -> bool:
        """Whether the graph had dates when the run was made."""
        return "train_periods" in self._graph

    def triples(self, name: str) -> Integers:
        """With periods if the graph has dates now. A triple saved without gets all that it has."""
        heads, relations, tails = self._graph[name].T
        rows = np.column_stack(
            [self._entities[heads], self._relations[relations], self._entities[tails]]
        )
        present = (rows >= 0).all(axis=1)
        if not self._snapshot.has_dates:
            return np.asarray(rows[present])
        if f"{name}_periods" in self._graph:
            return np.asarray(with_periods(rows, self._graph[f"{name}_periods"])[present])
        known = union(*map(self._snapshot.rows, ("facts", "valid", "test")))
        return np.asarray(known[among(known[:, :3], rows[present])])

    def embedding(self, stage: str, facts: Integers) -> Embedding | None:
        """The embedding of a stage, with new entities placed by their neighbours in `facts`."""
        if stage not in self.run.settings["parts"]:
            return None
        arrays = self.run.read(stage)
        embedding = Embedding(
            (SCORINGS | TIMED)[self.run.settings["scoring"]],
            _renumbered(arrays["entities"], self._entities, self._snapshot.num_nodes),
            _renumbered(arrays["steps"], self._steps, 2 * len(self._snapshot.relations)),
        )
        if "times" in arrays:
            embedding = DatedEmbedding.from_arrays(embedding, arrays)
        embedding.place(self.is_new, facts)
        return embedding.to(self._device)

    @cached_property
    def network(self) -> "PathGNN | None":
        if "network" not in self.run.settings["parts"]:
            return None
        if (self._relations < 0).all():
            raise KGPlatformError(
                "This model knows none of the graph's relations, which are matched by id. "
                "Train it on this graph, or on one with the same relations."
            )
        from kgplatform.links.gnn.pathgnn import PathGNN

        arrays, recipe = self.run.read("network"), self.run.settings["network"]
        weights = {name: torch.tensor(array) for name, array in arrays.items()}
        weights["steps"] = _renumbered(
            arrays["steps"], self._steps, 2 * len(self._snapshot.relations)
        )
        with torch.random.fork_rng([]):  # Reading a model must not use up the caller's randomness.
            network = PathGNN(
                len(weights["steps"]), recipe["dim"], recipe["layers"], recipe["most_edges"]
            )
        network.load_state_dict(weights)
        return network.to(self._device)

    @cached_property
    def rules(self) -> Rules | None:
        if "rules" not in self.run.settings["parts"]:
            return None
        old = Rules(**self.run.read("rules"))
        step, body = self._steps[old.step], np.append(self._steps, -1)[old.body]
        rules = old._replace(step=step, body=body).where(
            (step >= 0) & ((body < 0) == (old.body < 0)).all(axis=1)
        )
        return rules.where(np.lexsort([*rules.body.T[::-1], rules.step]))

    @cached_property
    def reranker(self) -> Trees | None:
        if "reranker" not in self.run.settings["parts"]:
            return None
        return Trees(unpack(self.run.read("reranker")["trees"]))

    @cached_property
    def dater(self) -> Dater | None:
        if "dater" not in self.run.settings["parts"]:
            return None
        return Dater.from_arrays(self.run.read("dater"))

    def judge(self) -> Judge | None:
        return Judge.from_arrays(self.run.read("judge")) if self.run.has("judge") else None


def _renumbered(rows: Floats, numbers: Integers, count: int) -> torch.Tensor:
    """`count` rows: those given, moved to their new numbers, and zeros elsewhere."""
    table = np.zeros((count, *rows.shape[1:]), np.float32)
    table[numbers[numbers >= 0]] = rows[numbers >= 0]
    return torch.from_numpy(table)
