"""A question's keyword phrases, whether each is an entity or a relation, and its candidates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kgplatform.questions.lexicon import Relations
from kgplatform.questions.linking.names import HOPELESS, Match
from kgplatform.questions.words import Question, Span

CANDIDATES = 10
BEHIND = 4.0  # how far a candidate's log odds may trail the best of its list
NAMELIKE = -2.0
BENEFIT = 1.5  # `russia` is somewhat like `country`, and is no relation


class Candidate(NamedTuple):
    target: int | str
    """An entity's node, or a relation's id."""
    span: Span
    score: float
    """Log odds, by the text alone."""


@dataclass(frozen=True)
class Phrase:
    """Both lists are best first."""

    entities: list[Candidate]
    relations: list[Candidate]
    is_entity: bool

    @property
    def candidates(self) -> list[Candidate]:
        return self.entities if self.is_entity else self.relations

    @property
    def other_score(self) -> float:
        others = self.relations if self.is_entity else self.entities
        return others[0].score if others else HOPELESS

    @property
    def can_flip(self) -> bool:
        return self.other_score > NAMELIKE

    @property
    def flipped(self) -> "Phrase":
        return replace(self, is_entity=not self.is_entity)


def keywords(question: Question) -> Iterator[str]:
    """The texts that `find` is likely to compare with relations, to encode in one batch."""
    plain = [i for i in range(len(question.words)) if i not in question.capitals]
    for span in _runs(question, plain):
        yield from _readings(question, span)


def find(question: Question, matches: list[Match], relations: Relations) -> list[Phrase]:
    """The best names are taken first, and each run of content words that is left is a phrase.

    A name is typed as an entity unless its words are more like a relation's.
    """
    taken: dict[Span, bool] = dict.fromkeys(question.marked, True)
    for score, span, _ in matches:
        if score > NAMELIKE and not any(map(span.overlaps, taken)):
            is_named = question.is_name(span) or len(span.places) > 2
            rivals = [] if is_named else _relations(question, span, relations)
            if all(score + BENEFIT > rival.score for rival in rivals):
                taken[span] = True
    left = set(range(len(question.words))).difference(*(span.places for span in taken))
    taken |= dict.fromkeys(_runs(question, sorted(left)), False)

    phrases = []
    for span, is_entity in sorted(taken.items()):
        others = [other for other in taken if other != span and taken[other]]
        entities: dict[int, Candidate] = {}
        for score, words, node in matches:
            if words.overlaps(span) and not any(map(words.overlaps, others)):
                entities.setdefault(node, Candidate(node, words, score))
        is_named = is_entity and question.is_name(span)
        rivals = [] if is_named else _relations(question, span, relations)
        phrase = Phrase(_shortlist(list(entities.values())), rivals, is_entity)
        if phrase.candidates:
            phrases.append(phrase)
    return phrases


def _runs(question: Question, places: list[int]) -> Iterator[Span]:
    """Adjacent content words that are all written as names, or all not."""
    content, names = [i for i in places if question.words[i].is_content], question.written_as_names
    for _, run in groupby(enumerate(content), lambda pair: (pair[1] - pair[0], pair[1] in names)):
        members = [i for _, i in run]
        yield Span(members[0], members[-1] + 1)


def _readings(question: Question, span: Span) -> list[str]:
    words = [question.keys[i] for i in span.places if question.words[i].is_content]
    return [*words, " ".join(words)] if len(words) == 2 else words


def _relations(question: Question, span: Span, relations: Relations) -> list[Candidate]:
    if not (readings := _readings(question, span)):
        return []
    likeness = np.max([relations.likeness(reading) for reading in readings], axis=0)
    best = np.argsort(-likeness, kind="stable")[:CANDIDATES].tolist()
    return _shortlist(
        [Candidate(relations.ids[n], span, 8 * (float(likeness[n]) - 0.45)) for n in best]
    )


def _shortlist(ranked: list[Candidate]) -> list[Candidate]:
    return [each for each in ranked[:CANDIDATES] if each.score > ranked[0].score - BEHIND]
