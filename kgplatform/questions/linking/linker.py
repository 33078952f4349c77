"""From questions to the entities and relations that they name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kgplatform.errors import KGPlatformError
from kgplatform.questions.lexicon import lexicon_of, relations_of
from kgplatform.questions.linking import distances, phrases, reranker, route
from kgplatform.questions.linking.distances import Lists
from kgplatform.questions.linking.names import Names
from kgplatform.questions.linking.phrases import Phrase
from kgplatform.questions.words import Question, Span
from kgplatform.retrieval.steps import Surroundings

METHODS = ("rerank", "route", "degree", "text")
DOUBT = 0.2  # below this confidence, a phrase is tried as the other type
LEAST = 0.1  # and below this, it links to nothing
LAST_RESORT = 0.02  # unless no other phrase links to an entity


class Link(NamedTuple):
    target: int | str
    """An entity's node, or a relation's id."""
    span: Span
    confidence: float


Choice = list[Link]
"""One phrase's candidates. The first is the one chosen."""


class Linking(NamedTuple):
    entities: list[Choice]
    """The surest first, which is the question's topic."""
    relations: list[Choice]


class Linker:
    """Links a batch of questions in a few round trips."""

    def __init__(self, around: Surroundings, encoder: str, method: str = METHODS[0]) -> None:
        if method not in METHODS:
            raise KGPlatformError(f"A method is one of {', '.join(METHODS)}, not {method!r}.")
        self._around, self._method = around, method
        self._lexicon = lexicon_of(encoder)
        self._relations = relations_of(frozenset(around.graph.recorded.values()), encoder)

    def link(self, questions: Sequence[Question]) -> list[Linking]:
        return self.disambiguate(self.spot(questions))

    def spot(self, questions: Sequence[Question]) -> list[list[Phrase]]:
        """Each question's keyword phrases, typed and with their candidates."""
        matches = Names(self._around.graph, self._lexicon).match(questions)
        self._lexicon.vectors(word for each in questions for word in phrases.keywords(each))
        return [
            phrases.find(question, found, self._relations)
            for question, found in zip(questions, matches, strict=True)
        ]

    def disambiguate(self, questions: Sequence[list[Phrase]]) -> list[Linking]:
        """Choose for all phrases at once, then again with the doubtful ones' types flipped."""
        first = self._choose(questions)
        flips = list(map(_doubtful, questions, first))
        again = [n for n, doubtful in enumerate(flips) if doubtful]
        retried = self._choose(
            [[p.flipped if i in flips[n] else p for i, p in enumerate(questions[n])] for n in again]
        )
        for n, second in zip(again, retried, strict=True):
            for i in flips[n]:
                is_only_hope = not _linking(first[n]).entities and not questions[n][i].is_entity
                if second[i][0].confidence > (
                    LAST_RESORT if is_only_hope else first[n][i][0].confidence
                ):
                    first[n][i] = second[i]
        return list(map(_linking, first))

    def measure(self, questions: Sequence[list[Phrase]]) -> list[Lists]:
        distances.prepare(questions, self._around)
        return [distances.measure(each, self._around) for each in questions]

    def _choose(self, questions: Sequence[list[Phrase]]) -> list[list[Choice]]:
        if not questions:
            return []
        measured = self.measure(questions)
        scores = [lists.score for lists in measured]
        if self._method == "rerank":
            together = reranker.log_odds(np.concatenate(list(map(reranker.features, measured))))
            scores = np.split(together, np.cumsum(list(map(len, scores)))[:-1])

        choices = []
        for found, lists, score in zip(questions, measured, scores, strict=True):
            chosen = route.choose(lists) if self._method == "route" else []
            candidates = [each for phrase in found for each in phrase.candidates]
            ranked: list[Choice] = [[] for _ in found]
            is_chosen = np.isin(np.arange(len(score)), chosen)
            ties = -lists.degree * (self._method != "text")
            for row in np.lexsort([ties, -score, ~is_chosen]).tolist():
                target, span, _ = candidates[row]
                ranked[lists.phrase[row]].append(Link(target, span, float(expit(score[row]))))
            choices.append(ranked)
        return choices


def _doubtful(found: list[Phrase], choices: list[Choice]) -> list[int]:
    """The phrases to flip, likeliest name first. With no entity, that name is always tried."""
    able = [i for i, phrase in enumerate(found) if phrase.can_flip]
    able.sort(key=lambda i: -found[i].other_score)
    names = [] if _linking(choices).entities else [i for i in able if not found[i].is_entity]
    return [i for i in able if choices[i][0].confidence < DOUBT or i in names[:1]]


def _linking(choices: list[Choice]) -> Linking:
    entities = [choice for choice in choices if isinstance(choice[0].target, int)]
    entities.sort(key=lambda choice: -choice[0].confidence)
    return Linking(
        [c for n, c in enumerate(entities) if c[0].confidence >= (LEAST if n else LAST_RESORT)],
        [c for c in choices if isinstance(c[0].target, str) and c[0].confidence >= LEAST],
    )
