"""Following a path of relations from a topic, and the Cypher that does the same."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from kgplatform.retrieval.steps import WIDEST, Step, Surroundings
from kgplatform.store.graph import Kind, StoredGraph

Steps = tuple[Step, ...]


class Condition(NamedTuple):
    """What a path reaches by its step number `hop`, a fact must reach from `node` too."""

    hop: int
    node: int
    step: Step


class Path(NamedTuple):
    topic: int
    steps: Steps
    returns: bool = False
    """Whether it may come back to the topic. As a rule, nobody is their own colleague."""
    conditions: tuple[Condition, ...] = ()

    def avoids(self, hop: int) -> bool:
        return hop > 0 and not self.returns

    def given(self, hop: int) -> list[Condition]:
        return [condition for condition in self.conditions if condition.hop == hop]


class Arrival(NamedTuple):
    """The best way to a node. Facts alone are better than any guess."""

    is_fact: bool
    confidence: float
    source: int


class Edge(NamedTuple):
    head: int
    relation: str
    tail: int
    confidence: float | None
    """None for a fact."""


class Walk:
    def __init__(self, path: Path, around: Surroundings) -> None:
        self.path, self._around = path, around
        self.layers = [{path.topic: Arrival(True, 1.0, path.topic)}]
        self.truncated = False
        self._ways = {path.topic: 1}

    @property
    def answers(self) -> list[int]:
        """Those that facts support first, and then those that the most walks lead to."""
        last = self.layers[-1]
        return sorted(last, key=lambda n: (*last[n][:2], self._ways[n], -n), reverse=True)

    def evidence(self, answer: int) -> list[Edge]:
        """The edges of the best walk to an answer, from the topic on."""
        edges: list[Edge] = []
        there = answer
        for hop, step in reversed(list(enumerate(self.path.steps))):
            here = self.layers[hop + 1][there].source
            starts = [(here, step), *(condition[1:] for condition in self.path.given(hop))]
            edges[:0] = [self._edge(*start, there) for start in starts]
            there = here
        return edges

    def advance(self) -> None:
        hop = len(self.layers) - 1
        step, arrivals, ways = self.path.steps[hop], dict[int, Arrival](), dict[int, int]()
        for here, (is_fact, confidence, _) in self.layers[-1].items():
            by_fact = Arrival(is_fact, confidence, here)
            for there, guess in self._neighbours(here, step).items():
                arrival = by_fact if guess is None else Arrival(False, confidence * guess, here)
                arrivals[there] = max(arrivals.get(there, arrival), arrival)
                ways[there] = ways.get(there, 0) + self._ways[here]
        if self.path.avoids(hop):
            arrivals.pop(self.path.topic, None)
        for condition in self.path.given(hop):
            joined = self._neighbours(condition.node, condition.step)
            arrivals = {n: arrival for n, arrival in arrivals.items() if joined.get(n, 0) is None}
        self.truncated |= len(arrivals) > WIDEST
        self.layers.append(dict(islice(arrivals.items(), WIDEST)))
        self._ways = ways

    def _neighbours(self, node: int, step: Step) -> dict[int, float | None]:
        self.truncated |= (node, step) in self._around.cut
        return self._around[node].get(step, {})

    def _edge(self, here: int, step: Step, there: int) -> Edge:
        head, tail = (here, there) if step.forward else (there, here)
        return Edge(head, step.relation, tail, self._around[here][step][there])


def follow(paths: Sequence[Path], around: Surroundings) -> list[Walk]:
    """Walk all the paths, in one round trip a hop."""
    walks = [Walk(path, around) for path in paths]
    around.fetch(condition.node for path in paths for condition in path.conditions)
    while going := [walk for walk in walks if len(walk.layers) <= len(walk.path.steps)]:
        around.fetch(node for walk in going for node in walk.layers[-1])
        for walk in going:
            walk.advance()
    return walks


def as_cypher(
    graph: StoredGraph, path: Path, ids: Mapping[int, str], predicted: bool
) -> tuple[str, dict[str, Any]]:
    """A query that returns a path's answers, and its parameters."""

    def keyed(node: int) -> tuple[Kind, str | int | None]:
        kind = next(kind for kind in graph.kinds if kind.key_of(ids[node]) is not None)
        return kind, kind.key_of(ids[node])

    def fact(condition: Condition) -> dict[str, Any]:
        kind, value = keyed(condition.node)
        return {"label": kind.label, "key": kind.key, "value": value, **condition.step._asdict()}

    kind, topic = keyed(path.topic)
    return kind.query("questions/answers"), {
        "topic": topic,
        "steps": [
            step._asdict() | {"avoid": path.avoids(hop), "given": list(map(fact, path.given(hop)))}
            for hop, step in enumerate(path.steps)
        ],
        "predicted": predicted,
        "kinds": [{"label": k.label, "key": k.key, "prefix": k.prefix} for k in graph.kinds],
    }
