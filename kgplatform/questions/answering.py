"""From a linked question to answers with their evidence, with no training."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from scipy.special import expit, logit

from kgplatform.questions.linking.linker import Choice, Link, Linking
from kgplatform.questions.matching import Fit, Posed, match
from kgplatform.questions.phrasing import Frame
from kgplatform.questions.replies import Answer, Outcome
from kgplatform.questions.walks import Condition, Walk, follow
from kgplatform.questions.words import AUXILIARIES, Question
from kgplatform.retrieval.steps import Surroundings

RIVAL = 0.7  # in log odds, behind the topic
LOOSE = 0.5  # a path's score
SURE = 0.5  # a link's confidence

NO_TOPIC = (
    "The question names no entity of this graph. Check the spelling, or put a name or an id in "
    "[brackets]."
)
UNKNOWN = "No entity of this graph is called {name!r}. Check the spelling."
NO_FIT = "No facts about {topic} fit the question."
NO_JOIN = "No facts about {topic} fit the question together with {other!r}."
LOOSELY = "The relations only loosely fit the question, so check the evidence."
NEGATED = "A graph records what is so, so it cannot answer a question with {word!r}."


class Subject(NamedTuple):
    """What a question is about."""

    question: Question
    topics: Choice
    """Its topic, and then any entity that the same words are nearly as likely to mean."""
    others: list[Link]
    """Further entities, which narrow the answers."""
    refusal: str | None
    """Why it cannot be answered, whatever the graph's facts."""

    @classmethod
    def of(cls, question: Question, linking: Linking) -> Self:
        if not linking.entities:
            return cls(question, [], [], NO_TOPIC)
        best, *rest = linking.entities
        least = expit(logit(best[0].confidence) - RIVAL)
        topics = [link for link in best if link.confidence >= least]
        others = [choice[0] for choice in rest if choice[0].confidence >= SURE]
        named = {i for link in [*topics, *others] for i in link.span.places}
        relations = [choice for choice in linking.relations if choice[0].confidence >= SURE]
        linked = {i for choice in rest + relations for i in choice[0].span.places}
        if unknown := question.names_outside(named | linked):
            return cls(question, topics, others, UNKNOWN.format(name=unknown))
        word = question.negation_outside(named)
        return cls(question, topics, others, word and NEGATED.format(word=word))

    def posed(self, topic: Link, around: Surroundings) -> Posed:
        given = {step.relation for link in self.others for step in around[int(link.target)]}
        spans = [link.span for link in self.others]
        return Posed(int(topic.target), Frame.of(self.question, topic.span, spans, given))


def by_matching(
    subjects: Sequence[Subject], around: Surroundings, encoder: str, top: int
) -> list[Outcome]:
    """Where a name has rival entities, the one whose facts fit the question is taken."""
    tried = [() if subject.refusal else subject.topics for subject in subjects]
    posed = [s.posed(t, around) for s, topics in zip(subjects, tried, strict=True) for t in topics]
    fits = iter(match(posed, around, encoder))
    chosen: list[tuple[Link, Fit] | None] = []
    for topics in tried:
        fitting = [(topic, fit) for topic in topics if (fit := next(fits))]
        chosen.append(max(fitting, key=lambda f: f[0].confidence * f[1].score, default=None))

    walks = iter(follow([pair[1].path for pair in chosen if pair], around))
    outcomes = []
    for subject, pair in zip(subjects, chosen, strict=True):
        if pair is None:
            outcomes.append(Outcome(subject.topics, subject.refusal or NO_FIT))
            continue
        topic, fit = pair
        topics = [topic, *(link for link in subject.topics if link != topic)]
        walk = narrowed(next(walks), subject, around)
        if isinstance(walk, str):
            outcomes.append(Outcome(topics, walk))
            continue
        found, last = walk.answers, walk.layers[-1]
        answers = [Answer(n, fit.score * last[n].confidence, walk.evidence(n)) for n in found[:top]]
        note, truncated = LOOSELY if fit.score < LOOSE else None, walk.truncated or len(found) > top
        outcomes.append(Outcome(topics, note, walk.path, answers, truncated))
    return outcomes


def narrowed(walk: Walk, subject: Subject, around: Surroundings) -> Walk | str:
    """The part of a walk that is joined to the question's other entities, or why there is none.

    Each is joined as near to the answers as it can be, and by the walk's own step if that serves.
    One that cannot be joined is taken for an ordinary word, unless it is written as a name.
    """
    question = subject.question
    for link in subject.others:
        node, path = int(link.target), walk.path
        # In `is Lima the capital of Peru?`, the second entity is the answer.
        if question.keys[0] in AUXILIARIES and node in walk.layers[-1]:
            continue
        joins = [
            (hop, step == path.steps[hop], shared, step)
            for hop, layer in enumerate(walk.layers[1:])
            for step, others in around[node].items()
            if (shared := sum(others.get(n, 0) is None for n in layer))
        ]
        if joins:
            hop, *_, step = max(joins)
            conditions = (*path.conditions, Condition(hop, node, step))
            [walk] = follow([path._replace(conditions=conditions)], around)
        if not walk.layers[-1] or (not joins and question.is_name(link.span)):
            return NO_JOIN.replace("{other!r}", repr(question.quote(link.span)))
    return walk
