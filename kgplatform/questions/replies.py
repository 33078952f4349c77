"""What `link` and `ask` give back: ids and names in place of node numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import pandas as pd

from kgplatform.errors import KGPlatformError
from kgplatform.questions.linking.linker import Choice, Linking
from kgplatform.questions.walks import Edge, Path, as_cypher
from kgplatform.questions.words import Question, keys
from kgplatform.retrieval import wording
from kgplatform.retrieval.steps import Surroundings
from kgplatform.store import entities

UNTRAINED = "untrained"
LINK_COLUMNS = ["id", "name", "mention", "start", "end", "score", "alternatives"]
ANSWER_COLUMNS = ["id", "name", "score", "predicted", "in_query", "evidence"]


class Linked(TypedDict):
    """Both tables have `id`, `name`, `mention`, its `start` and `end` in `text`, `score`, and the
    ids of `alternatives`. The first entity is the topic.
    """

    text: str
    entities: pd.DataFrame
    relations: pd.DataFrame


class Reply(TypedDict):
    question: str
    model: str
    """The reader that answered, or `untrained`."""
    topic: dict[str, str] | None
    """Its `id`, `name` and `mention`."""
    answers: pd.DataFrame
    """Best first: `id`, `name`, `score`, whether it rests on a `predicted` edge, whether it is
    `in_query`, and `evidence`, a list of edges from the topic to it."""
    truncated: bool
    query: str | None
    parameters: dict[str, Any] | None
    note: str | None
    """Why there is no answer, or what else the topic could be."""


class Answer(NamedTuple):
    node: int
    score: float
    evidence: list[Edge]
    in_query: bool = True


class Outcome(NamedTuple):
    """A `Reply` before its nodes are named. Its `note` has `{topic}` for the topic's name."""

    topics: Choice
    note: str | None = None
    path: Path | None = None
    answers: Sequence[Answer] = ()
    truncated: bool = False
    model: str = UNTRAINED

    @property
    def nodes(self) -> set[int]:
        edges = [edge for answer in self.answers for edge in answer.evidence]
        return {
            *(int(link.target) for link in self.topics),
            *(answer.node for answer in self.answers),
            *(end for edge in edges for end in (edge.head, edge.tail)),
        }


class Namer:
    def __init__(self, around: Surroundings, nodes: set[int]) -> None:
        self._graph, self._predicted = around.graph, around.predicted
        found = entities.describe(self._graph, list(nodes))
        self._ids = dict(zip(found.nodes, found.ids, strict=True))
        self._names = dict(zip(found.nodes, found.names, strict=True))
        if len(found.nodes) < len(nodes):
            raise KGPlatformError(
                f"A node of {self._graph.name} has no key. Give each node its key, and ask again."
            )

    def linked(self, question: Question, linking: Linking) -> Linked:
        def row(choice: Choice) -> tuple[Any, ...]:
            target, span, confidence = choice[0]
            start, end = question.words[span.start].start, question.words[span.stop - 1].end
            others = [self._named(link.target)[0] for link in choice[1:]]
            return *self._named(target), question.quote(span), start, end, confidence, others

        tables = (pd.DataFrame(map(row, each), columns=LINK_COLUMNS) for each in linking)
        return Linked(text=question.text, entities=next(tables), relations=next(tables))

    def reply(self, question: Question, outcome: Outcome) -> Reply:
        topic, note, query, parameters = None, outcome.note, None, None
        if outcome.topics:
            id, name = self._named(outcome.topics[0].target)
            topic = {"id": id, "name": name, "mention": question.quote(outcome.topics[0].span)}
            note = note and note.replace("{topic}", name)
            rivals = [f"[{self._named(link.target)[0]}]" for link in outcome.topics[1:4]]
            if rivals or keys(topic["mention"]) not in (keys(name), keys(id)):
                hint = f"{topic['mention']!r} was taken as [{id}]"
                hint += f" ({name})" * (name != id) + f", not {' or '.join(rivals)}" * bool(rivals)
                note = f"{note} {hint}." if note else f"{hint}."
        if outcome.path:
            query, parameters = as_cypher(self._graph, outcome.path, self._ids, self._predicted)
        rows = [
            (
                *self._named(answer.node),
                answer.score,
                any(edge.confidence is not None for edge in answer.evidence),
                answer.in_query,
                list(map(self._fact, answer.evidence)),
            )
            for answer in outcome.answers
        ]
        return Reply(
            question=question.text,
            model=outcome.model,
            topic=topic,
            answers=pd.DataFrame(rows, columns=ANSWER_COLUMNS),
            truncated=outcome.truncated,
            query=query,
            parameters=parameters,
            note=note,
        )

    def _fact(self, edge: Edge) -> wording.Record:
        """As `paths` gives one."""
        fact: wording.Record = {}
        for part in ("head", "relation", "tail"):
            fact[part], fact[f"{part}_name"] = self._named(getattr(edge, part))
        if edge.confidence is None:
            return fact | {"status": "fact"}
        return fact | {"status": "predicted", "confidence": edge.confidence}

    def _named(self, target: int | str) -> tuple[str, str]:
        if isinstance(target, str):
            return target, self._graph.relation(target).name or target
        return self._ids[target], self._names[target]
