"""Questions in plain language: what they name, and what answers them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from kgplatform import progress
from kgplatform.api import models
from kgplatform.api.readers import ReaderMethods
from kgplatform.api.retrieval import TIMEOUT
from kgplatform.errors import KGPlatformError
from kgplatform.learning.runs import Run
from kgplatform.learning.text import DEFAULT_ENCODER
from kgplatform.retrieval.steps import Step, Surroundings
from kgplatform.store import entities
from kgplatform.store.names import listed

if TYPE_CHECKING:
    from kgplatform.loaders.questions import Example
    from kgplatform.questions.answering import Belief, Subject
    from kgplatform.questions.replies import Linked, Reply
    from kgplatform.questions.words import Question

BATCH = 2000  # questions that share their round trips


class QuestionMethods(ReaderMethods):
    """`link` and `ask` take one text, or a list of them, which is much quicker than a loop."""

    @overload
    def link(self, text: str, **options: Any) -> "Linked": ...
    @overload
    def link(self, text: list[str], **options: Any) -> "list[Linked]": ...
    def link(  # type: ignore[misc]
        self, text: str | Sequence[str], *, method: str = "rerank", encoder: str | None = None
    ) -> "Linked | list[Linked]":
        """The entities and relations that a text names.

        `method` chooses among candidates: `rerank` or `route` jointly, or `text` one by one.
        """
        from kgplatform.questions.linking.linker import Linker
        from kgplatform.questions.replies import Namer

        linked: list[Linked] = []
        for questions, around in self._batches(text):
            linkings = Linker(around, encoder or DEFAULT_ENCODER, method).link(questions)
            choices = (choice for linking in linkings for choice in linking.entities)
            namer = Namer(around, {int(link.target) for choice in choices for link in choice})
            linked += map(namer.linked, questions, linkings)
        return linked[0] if isinstance(text, str) else linked

    @overload
    def ask(self, question: str, **options: Any) -> "Reply": ...
    @overload
    def ask(self, question: list[str], **options: Any) -> "list[Reply]": ...
    def ask(  # type: ignore[misc]
        self,
        question: str | Sequence[str],
        *,
        top: int = 100,
        predicted: bool = False,
        model: str | None = None,
        run: str | Path | None = None,
        encoder: str | None = None,
        device: str | None = None,
    ) -> "Reply | list[Reply]":
        """Ranked answers, the facts behind each, and a Cypher query that returns them.

        The graph's newest trained reader answers. If there is none, if `model` is `untrained`, or
        if the reader has met no such question, it is matched to paths of relations. With
        `predicted`, paths may follow guesses.
        """
        from kgplatform.questions.answering import (
            Subject,
            by_matching,
            by_reading,
            prefers_matching,
        )
        from kgplatform.questions.familiar import is_familiar
        from kgplatform.questions.lexicon import lexicon_of
        from kgplatform.questions.linking.linker import Linker
        from kgplatform.questions.replies import Namer

        if top < 1:
            raise KGPlatformError("--top must be at least 1.")
        reader = self._reader(model, run)
        encoder = encoder or (reader.settings.get("encoder") if reader else None) or DEFAULT_ENCODER
        replies: list[Reply] = []
        for questions, around in self._batches(question, predicted):
            subjects = list(map(Subject.of, questions, Linker(around, encoder).link(questions)))
            outcomes = by_matching(subjects, around, encoder, top)
            for n, subject in enumerate(subjects):
                if reader and not subject.refusal:
                    beliefs = self._beliefs(reader, subject, around, top + 1, device)
                    read = by_reading(subject, beliefs, around, top)._replace(model=reader.model)
                    frame = subject.posed(subject.topics[0], around).frame
                    is_met = is_familiar(frame, reader.settings.get("words"), lexicon_of(encoder))
                    if not prefers_matching(read, outcomes[n], is_met):
                        outcomes[n] = read
            namer = Namer(around, set().union(*(outcome.nodes for outcome in outcomes)))
            replies += map(namer.reply, questions, outcomes)
        return replies[0] if isinstance(question, str) else replies

    def _reader(self, model: str | None, run: str | Path | None) -> Run | None:
        from kgplatform.questions.replies import UNTRAINED

        if model == UNTRAINED and not run:
            return None
        found = models.chosen(self._home, self._connection, self.name, "questions", model, run)
        if model and not found:
            raise KGPlatformError(
                f"{self.name} has no run of {model}. "
                f"`kgplatform train {self.name} --model {model} --examples FILE` makes one."
            )
        return found

    def _beliefs(
        self, reader: Run, subject: "Subject", around: Surroundings, top: int, device: str | None
    ) -> "list[Belief]":
        from kgplatform.questions.answering import Belief

        question, (node, span, _) = subject.question, subject.topics[0]
        topics = entities.identify(around.graph, [int(node)]).ids
        options: dict[str, Any] = {"top": top, "predicted": around.predicted, "device": device}
        readings = self._read(reader, question.text, topics, [question.quote(span)], **options)
        nodes = entities.find(around.graph, [reading.id for reading in readings]).tolist()
        return [
            Belief(node, reading.score, tuple(map(Step._make, reading.path)))
            for node, reading in zip(nodes, readings, strict=True)
            if node != entities.ABSENT
        ]

    def _link_topics(self, questions: Sequence[str], encoder: str) -> list[list[tuple[str, str]]]:
        tables = (linked["entities"] for linked in self.link(list(questions), encoder=encoder))
        return [list(zip(table["id"], table["mention"], strict=True)) for table in tables]

    def _answer_untrained(self, examples: "Sequence[Example]", encoder: str) -> list[list[str]]:
        from kgplatform.questions.matching import Posed, match
        from kgplatform.questions.phrasing import Frame
        from kgplatform.questions.walks import follow

        answers: list[list[str]] = []
        for questions, around in self._batches([example.question for example in examples]):
            batch = examples[len(answers) : len(answers) + len(questions)]
            topics = entities.find(around.graph, [next(iter(each.topics), "") for each in batch])
            names = entities.describe(around.graph, list(set(topics.tolist()) - {entities.ABSENT}))
            posed = {}
            for n, row in enumerate(names.positions(topics).tolist()):
                if row != entities.ABSENT:
                    span = questions[n].find([*batch[n].mentions, names.names[row]][0])
                    posed[n] = Posed(names.nodes[row], Frame.of(questions[n], span))
            fits = zip(posed, match(list(posed.values()), around, encoder), strict=True)
            paths = {n: fit.path for n, fit in fits if fit}
            walks = zip(paths, follow(list(paths.values()), around), strict=True)
            nodes = {n: walk.answers for n, walk in walks}
            found = entities.identify(around.graph, list(set().union(*nodes.values())))
            ids = dict(zip(found.nodes, found.ids, strict=True))
            answers += [[ids[node] for node in nodes.get(n, ())] for n in range(len(batch))]
        return answers

    def _batches(
        self, texts: str | Sequence[str], predicted: bool = False
    ) -> "Iterator[tuple[Sequence[Question], Surroundings]]":
        from kgplatform.questions.words import Question

        questions = list(map(Question.parse, listed(texts)))
        graph = replace(self._open(), timeout=TIMEOUT)
        with progress.bar("Questions", len(questions)) as bar:
            for batch in entities.chunks(questions, BATCH):
                yield batch, Surroundings(graph, predicted)
                bar.update(len(batch))
