"""Examples as their files spell them, found in a graph."""

from collections.abc import Iterable, Sequence

import numpy as np

from kgplatform.loaders.questions import Example
from kgplatform.questions.readers.batch import Question
from kgplatform.store import entities
from kgplatform.store.graph import StoredGraph
from kgplatform.store.snapshot import Integers


class Lookup:
    """What some ids and names mean. A name means all who bear it, and an unknown one nothing."""

    def __init__(self, graph: StoredGraph, texts: Iterable[str]) -> None:
        distinct = list(set(texts))
        by_id = zip(distinct, entities.find(graph, distinct).tolist(), strict=True)
        self._nodes = {text: [node] for text, node in by_id if node != entities.ABSENT}
        names = [text for text in distinct if text not in self._nodes]
        matches = entities.named(graph, names)
        self._nodes |= {name: sorted(matches.get(name.lower(), ())) for name in names}

    def __call__(self, texts: Iterable[str]) -> Integers:
        """The distinct nodes, in the order of the texts."""
        nodes = dict.fromkeys(node for text in texts for node in self._nodes[text])
        return np.fromiter(nodes, np.int64)


def ground(graph: StoredGraph, examples: Sequence[Example]) -> list[Question]:
    """Where a file names a topic but not its mention, the topic's name stands for that."""
    find = Lookup(graph, (text for e in examples for text in (*e.topics, *e.answers)))
    topics = [find(example.topics) for example in examples]
    unmentioned = find(topic for e in examples if not e.mentions for topic in e.topics)
    described = entities.describe(graph, unmentioned.tolist())
    names = dict(zip(described.nodes, described.names, strict=True))
    return [
        Question(
            example.question,
            nodes,
            example.mentions or tuple(names[node] for node in nodes.tolist() if node in names),
            find(example.answers),
            len(set(example.answers)),
        )
        for example, nodes in zip(examples, topics, strict=True)
    ]
