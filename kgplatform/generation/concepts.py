"""Words as the concepts of a graph such as ConceptNet, and the facts at them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.generation import words
from kgplatform.generation.cases import Case, Link
from kgplatform.loaders.examples import Example
from kgplatform.retrieval.expansion import Expander, Reach
from kgplatform.retrieval.pool import Pool
from kgplatform.store import edges, entities
from kgplatform.store.graph import StoredGraph

ID_PREFIXES = ("", "/c/en/")
BATCH = 1000  # nodes


class Hop(NamedTuple):
    relation: str
    forward: bool
    edge: int


Neighbours = dict[int, list[Hop]]


class Concepts:
    """It fetches each thing once and holds node numbers, so it serves one call."""

    def __init__(self, graph: StoredGraph, reach: Reach | None = None) -> None:
        self.graph = graph
        self.neighbours: dict[int, Neighbours] = {}
        self.degrees: dict[int, int] = {}
        self._tables = [edges.NONE]
        self._expander = Expander(graph, reach or Reach(details=False))

    def find(self, texts: Iterable[str]) -> dict[str, int]:
        """The node of each content word that is a concept, or an inflection of one."""
        wanted = dict.fromkeys(
            w for text in texts for w in words.lowered(text) if words.is_content(w)
        )
        forms = list(dict.fromkeys(form for word in wanted for form in words.forms(word)))
        found = entities.find(self.graph, [start + form for start in ID_PREFIXES for form in forms])
        best = found.reshape(len(ID_PREFIXES), -1).max(0).tolist()
        nodes = {form: n for form, n in zip(forms, best, strict=True) if n != entities.ABSENT}
        if not nodes:  # Its ids are not words, and names have no index.
            nodes = {name: min(same) for name, same in entities.named(self.graph, forms).items()}
        return {
            word: nodes[form]
            for word in wanted
            for form in words.forms(word)[::-1]
            if form in nodes
        }

    def fetch(self, nodes: Iterable[int]) -> None:
        for chunk in entities.chunks(sorted(set(nodes) - self.neighbours.keys()), BATCH):
            steps = self._expander.expand(np.array(chunk))
            self._tables.append(steps.table)
            self.neighbours |= {node: {} for node in chunk}
            forward = steps.table["head"].to_numpy() == steps.origins
            hops = map(
                Hop, steps.table["relation"].to_pylist(), forward.tolist(), steps.edges.tolist()
            )
            for node, other, hop in zip(
                steps.origins.tolist(), steps.others.tolist(), hops, strict=True
            ):
                if other != node:
                    self.neighbours[node].setdefault(other, []).append(hop)

    def fetch_degrees(self, nodes: Iterable[int]) -> None:
        for chunk in entities.chunks(list(set(nodes) - self.degrees.keys())):
            [row] = self.graph.read("retrieval/degrees", nodes=chunk)
            self.degrees.update(zip(row["nodes"], row["degrees"], strict=True))

    def hop(self, node: int, other: int) -> Hop:
        """Of the facts between two concepts, the one that says most. One end must be fetched."""
        hops = self.neighbours.get(node, {}).get(other) or [
            hop._replace(forward=not hop.forward) for hop in self.neighbours[other][node]
        ]
        return min(hops, key=lambda hop: (hop.relation.lower() == "relatedto", hop))

    def edges(self, numbers: Sequence[int]) -> pa.Table:
        table = pa.concat_tables(self._tables)
        rows = pc.index_in(pa.array(numbers, pa.int64()), table["edge"].combine_chunks())
        return table.take(rows)

    def link(self, node: int, other: int, name: str) -> Link:
        relation, forward, edge = self.hop(node, other)
        return Link(relation, forward, name, edge)

    def facts(self, links: Sequence[Link]) -> pd.DataFrame:
        """A row for each link."""
        pool = Pool.of(self.graph, self.edges([link.edge for link in links]))
        return pool.frame(pool.rows(np.array([link.edge for link in links], np.int64)))

    def names(self, nodes: Iterable[int]) -> dict[int, str]:
        found = entities.describe(self.graph, list(set(nodes)))
        return dict(zip(found.nodes, found.names, strict=True))

    def with_graphs(self, examples: Sequence[Example]) -> list[Case]:
        """Each word of a prompt gets the facts that lead from it to other single words."""
        nodes = self.find(example.prompt for example in examples)
        self.fetch(nodes.values())
        names = self.names(other for node in nodes.values() for other in self.neighbours[node])
        single = {node: name for node, name in names.items() if words.is_content(name.lower())}
        graphs = {
            word: sorted(
                self.link(node, other, single[other])
                for other in self.neighbours[node]
                if other in single
            )
            for word, node in nodes.items()
        }
        return [
            Case(example, {w: graphs[w] for w in words.lowered(example.prompt) if graphs.get(w)})
            for example in examples
        ]
