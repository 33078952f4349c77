"""A trained reader's answers, with the facts along their paths."""

from collections.abc import Sequence
from typing import NamedTuple

from kgplatform.questions.answering import NO_FIT, Subject, narrowed
from kgplatform.questions.lexicon import PART
from kgplatform.questions.replies import Answer, Outcome
from kgplatform.questions.walks import Path, Steps, Walk, follow
from kgplatform.retrieval.steps import Surroundings


class Belief(NamedTuple):
    node: int
    score: float
    steps: Steps
    """From the topic, if the reader knows them."""


def by_reading(
    subject: Subject, beliefs: Sequence[Belief], around: Surroundings, top: int
) -> Outcome:
    """The best answer's path gives the query, if the reader believes most of what it leads to.

    The rest of that comes last, so that the query returns exactly the answers marked `in_query`.
    """
    if not beliefs:
        return Outcome(subject.topics, NO_FIT)
    walks = _walks(int(subject.topics[0].target), beliefs, around)
    main, believed = walks.get(beliefs[0].steps), {belief.node for belief in beliefs}
    ends = main.layers[-1] if main else {}
    is_trusted = beliefs[0].node in ends and 2 * len(believed & ends.keys()) >= min(len(ends), top)
    if not (main and is_trusted):
        answers = [_answer(belief, walks.get(belief.steps), False) for belief in beliefs[:top]]
        return Outcome(subject.topics, answers=answers, truncated=len(beliefs) > top)

    walk = narrowed(main, subject, around)
    if isinstance(walk, str):
        return Outcome(subject.topics, walk)
    ends = walk.layers[-1]
    listed = [belief for belief in beliefs if belief.node in ends or not walk.path.conditions]
    listed += [Belief(node, 0.0, ()) for node in walk.answers if node not in believed]
    answers = [
        _answer(
            belief, walk if belief.node in ends else walks.get(belief.steps), belief.node in ends
        )
        for belief in listed[:top]
    ]
    return Outcome(subject.topics, None, walk.path, answers, walk.truncated or len(listed) > top)


def prefers_matching(read: Outcome, matched: Outcome, is_familiar: bool) -> bool:
    """Whether a reader is out of its depth.

    It is on a kind of question that it has not met, and where it leaves out a relation that the
    question plainly names.
    """
    if matched.path and read.path and matched.path.steps == read.path.steps:
        return False
    is_literal = any(answer.score >= PART for answer in matched.answers)
    falls_short = not read.answers or set() < _relations(read) < _relations(matched)
    return not is_familiar or (is_literal and falls_short)


def _walks(topic: int, beliefs: Sequence[Belief], around: Surroundings) -> dict[Steps, Walk]:
    """A walk may come back to the topic only if some belief needs it to."""
    paths = dict.fromkeys(belief.steps for belief in beliefs if belief.steps)
    tried = follow([Path(topic, steps, back) for steps in paths for back in (False, True)], around)
    walks = {}
    for steps, direct, returning in zip(paths, tried[::2], tried[1::2], strict=True):
        gained = returning.layers[-1].keys() - direct.layers[-1].keys()
        is_needed = any(belief.steps == steps and belief.node in gained for belief in beliefs)
        walks[steps] = returning if is_needed else direct
    return walks


def _answer(belief: Belief, walk: Walk | None, in_query: bool) -> Answer:
    evidence = walk.evidence(belief.node) if walk and belief.node in walk.layers[-1] else []
    return Answer(belief.node, belief.score, evidence, in_query)


def _relations(outcome: Outcome) -> set[str]:
    return {edge.relation for answer in outcome.answers[:1] for edge in answer.evidence}
