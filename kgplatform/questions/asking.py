"""The whole way from a batch of questions to their links, or to their answers."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from kgplatform.loaders.questions import Example
from kgplatform.questions.answering import Subject, by_matching
from kgplatform.questions.beliefs import Belief, by_reading, prefers_matching
from kgplatform.questions.familiar import is_familiar
from kgplatform.questions.lexicon import lexicon_of
from kgplatform.questions.linking.linker import Linker
from kgplatform.questions.matching import Posed, match
from kgplatform.questions.phrasing import Frame
from kgplatform.questions.replies import Linked, Namer, Outcome, Reply
from kgplatform.questions.walks import follow
from kgplatform.questions.words import Question
from kgplatform.retrieval.steps import Step, Surroundings
from kgplatform.store import entities

Readings = Sequence[tuple[str, str, float, Sequence[tuple[str, bool]]]]
"""Answers, each with its id, name, score and steps."""


class Reader(NamedTuple):
    """A trained reader, as far as `ask` needs to know it."""

    model: str
    words: Collection[str] | None
    read: Callable[[str, list[str], list[str]], Readings]
    """Takes a question, its topics' ids and their mentions."""


def link(
    questions: Sequence[Question], around: Surroundings, encoder: str, method: str
) -> list[Linked]:
    linkings = Linker(around, encoder, method).link(questions)
    choices = (choice for linking in linkings for choice in linking.entities)
    namer = Namer(around, {int(each.target) for choice in choices for each in choice})
    return list(map(namer.linked, questions, linkings))


def ask(
    questions: Sequence[Question],
    around: Surroundings,
    encoder: str,
    top: int,
    reader: Reader | None,
) -> list[Reply]:
    subjects = list(map(Subject.of, questions, Linker(around, encoder).link(questions)))
    outcomes = by_matching(subjects, around, encoder, top)
    for n, subject in enumerate(subjects):
        if reader and not subject.refusal:
            read = _read(reader, subject, around, top)
            frame = subject.posed(subject.topics[0], around).frame
            is_met = is_familiar(frame, reader.words, lexicon_of(encoder))
            if not prefers_matching(read, outcomes[n], is_met):
                outcomes[n] = read
    namer = Namer(around, set().union(*(outcome.nodes for outcome in outcomes)))
    return list(map(namer.reply, questions, outcomes))


def answer_examples(
    examples: Sequence[Example], around: Surroundings, encoder: str
) -> list[list[str]]:
    """The ids that matching gives for each example, from its first topic, which is an id."""
    topics = entities.find(around.graph, [next(iter(each.topics), "") for each in examples])
    named = entities.describe(around.graph, list(set(topics.tolist()) - {entities.ABSENT}))
    posed = {}
    for n, row in enumerate(named.positions(topics).tolist()):
        if row != entities.ABSENT:
            question = Question.parse(examples[n].question)
            span = question.find(next(iter(examples[n].mentions), named.names[row]))
            posed[n] = Posed(named.nodes[row], Frame.of(question, span))
    fits = zip(posed, match(list(posed.values()), around, encoder), strict=True)
    paths = {n: fit.path for n, fit in fits if fit}
    walks = zip(paths, follow(list(paths.values()), around), strict=True)
    nodes = {n: walk.answers for n, walk in walks}
    found = entities.identify(around.graph, list(set().union(*nodes.values())))
    ids = dict(zip(found.nodes, found.ids, strict=True))
    return [[ids[node] for node in nodes.get(n, ())] for n in range(len(examples))]


def _read(reader: Reader, subject: Subject, around: Surroundings, top: int) -> Outcome:
    question, topic = subject.question, subject.topics[0]
    ids = entities.identify(around.graph, [int(topic.target)]).ids
    readings = reader.read(question.text, ids, [question.quote(topic.span)])
    nodes = entities.find(around.graph, [id for id, *_ in readings]).tolist()
    beliefs = [
        Belief(node, score, tuple(map(Step._make, steps)))
        for node, (_, _, score, steps) in zip(nodes, readings, strict=True)
        if node != entities.ABSENT
    ]
    return by_reading(subject, beliefs, around, top)._replace(model=reader.model)
