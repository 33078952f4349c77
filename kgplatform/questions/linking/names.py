"""The names that a question may hold, and how surely the text alone says so."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from kgplatform.questions.lexicon import Lexicon
from kgplatform.questions.words import Question, Span, keys
from kgplatform.store import entities
from kgplatform.store.graph import StoredGraph
from kgplatform.store.lookup import UNINDEXED, Hits, NameIndex, Search

HITS = 30
MOST_SLIPS = 4  # each becomes up to 100 of Lucene's 1,024 clauses
RARE = 11.0  # a word this rare is likelier a name, or a slip, than an ordinary word
SURE, HOPELESS = 1.0, -4.0  # log odds
BY_ID = 8.0
QUALIFIER = re.compile(r"(?<=\S)[ _]\(.*\)$")  # as in `Heat (1995 film)`


class Match(NamedTuple):
    score: float
    """The log odds that these words name this node, by the text alone."""
    span: Span
    node: int


class Alignment(NamedTuple):
    span: Span
    coverage: float
    """The share of the name's letters that the span accounts for."""
    edits: int


class Names:
    def __init__(self, graph: StoredGraph, lexicon: Lexicon) -> None:
        self._graph, self._lexicon, self._index = graph, lexicon, NameIndex(graph)

    def match(self, questions: Sequence[Question]) -> list[list[Match]]:
        """Each question's matches, best first. Slower searches are made only where they may help."""
        hits = self._index.search(list(map(_search, questions)), HITS)
        matches = list(map(self._matches, questions, hits))

        doubts = {
            n: self._doubtful(*both)
            for n, both in enumerate(zip(questions, hits, matches, strict=True))
        }
        doubts = {n: words for n, words in doubts.items() if words}
        loose = [_search(questions[n])._replace(misspelt=words) for n, words in doubts.items()]
        for n, found in zip(doubts, self._index.search(loose, HITS), strict=True):
            matches[n] += self._matches(questions[n], found)

        unindexed = list(map(_unindexed, questions, matches))
        named = entities.named(self._graph, {text for texts in unindexed for text in texts})
        for n, texts in enumerate(unindexed):
            found = {node: [text] for text in texts for node in named[text.lower()]}
            matches[n] += self._matches(questions[n], found)

        ids = [(n, *id) for n, question in enumerate(questions) for id in _ids(question)]
        nodes = entities.find(self._graph, [id for _, _, id in ids]).tolist()
        for (n, span, _), node in zip(ids, nodes, strict=True):
            if node != entities.ABSENT:
                matches[n].append(Match(BY_ID, span, node))
        return list(map(_best_of_each, matches))

    def _matches(self, question: Question, hits: Hits) -> list[Match]:
        aligner = Aligner(question)
        found = (
            Match(self._score(question, name, alignment), alignment.span, node)
            for node, names in hits.items()
            for name in {*names, *(QUALIFIER.sub("", name) for name in names)}
            for alignment in aligner.align(keys(name))
        )
        return [match for match in found if match.score > HOPELESS]

    def _score(self, question: Question, name: str, alignment: Alignment) -> float:
        """Rare words, the whole name, its own spelling and a capital all speak for a match."""
        span, coverage, edits = alignment
        rarity = sum(self._lexicon.rarity(question.keys[i]) for i in span.places)
        score = 2.5 * math.log(rarity / 8) - 1.2 * edits
        if coverage < 1:
            score -= 1 + 2 * (1 - coverage)
        else:
            score += 0.5 * (question.quote(span) in name) + 0.3 * (name in question.text)
        if span in question.marked:
            return score + 4
        if question.capitals.intersection(span.places):
            score += 2.5
        elif question.capitals and name[0].isupper():
            score -= 1.5
        # `Road` is not the film `Road House` in a question about `Zzyzx Road`.
        for inside, outside in [(span.start, span.start - 1), (span.stop - 1, span.stop)]:
            if question.capitals >= {inside, outside} and _adjoin(question, inside, outside):
                score -= 3
        return score

    def _doubtful(self, question: Question, hits: Hits, matches: list[Match]) -> list[str]:
        """The words that may be misspelt: rare ones that no name has, or all if nothing fits."""
        rarity = self._lexicon.rarity
        words = [word for word in question.words if word.is_content and len(word.key) > 2]
        if any(match.score > SURE for match in matches):
            known = {key for names in hits.values() for name in names for key in keys(name)}
            words = [word for word in words if word.key not in known and rarity(word.key) > RARE]
        return [word.text for word in sorted(words, key=lambda w: -rarity(w.key))[:MOST_SLIPS]]


class Aligner:
    """Finds a name's words, in their order, among adjacent words of one question."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._near: dict[str, dict[int, int]] = {}

    def align(self, name: tuple[str, ...]) -> Iterator[Alignment]:
        near = list(map(self._places, name))
        for start in sorted(set().union(*near)):
            taken: list[int] = []
            for j, places in enumerate(near):
                if start + len(taken) in places:
                    taken.append(j)
            if len(taken) < len(name):  # part of a name ends, and begins, on a word of substance
                words = self._question.words[start:]
                while taken and not words[len(taken) - 1].is_content:
                    taken.pop()
                if not taken or not (words[0].is_content or taken[0] == 0):
                    continue
            yield Alignment(
                Span(start, start + len(taken)),
                sum(len(name[j]) for j in taken) / sum(map(len, name)),
                sum(near[j][start + i] for i, j in enumerate(taken)),
            )

    def _places(self, word: str) -> dict[int, int]:
        """Where the question has this word, and with how many edits. A number must be exact."""
        if word not in self._near:
            most = 0 if not word.isalpha() else (len(word) > 3) + (len(word) > 7)
            found = process.extract(
                word, self._question.keys, scorer=OSA.distance, score_cutoff=most, limit=None
            )
            self._near[word] = {
                place: int(edits)
                for _, edits, place in found
                if not edits or self._question.words[place].is_content
            }
        return self._near[word]


def _search(question: Question) -> Search:
    words = [word.text for word in question.words if word.is_content or word.text[0].isupper()]
    # The index keeps `O'Neill's`, `U.S.A.` and `new_york` whole, so they are sought whole too.
    whole = [chunk for chunk in question.text.split() if re.search(r"\w[\W_]+\w", chunk)]
    return Search(
        words=[*words, *whole],
        minor=[word.text for word in question.words if word.text not in words],
        openings=[
            f"{first.text}_{second.text}"
            for first, second in pairwise(question.words)
            if first.is_content or second.is_content
        ],
    )


def _unindexed(question: Question, matches: list[Match]) -> list[str]:
    """Names such as `It`, which the index lacks, where a capital or brackets suggest one."""
    named = {i for match in matches if match.score > SURE for i in match.span.places}
    hinted = question.capitals.union(*(span.places for span in question.marked)) - named
    if not any(question.keys[i] in UNINDEXED for i in hinted):
        return []
    spans = (Span(*ends) for ends in combinations(range(len(question.words) + 1), 2))
    return [
        question.quote(span)
        for span in spans
        if hinted.intersection(span.places) and UNINDEXED.issuperset(question.keys[slice(*span)])
    ]


def _ids(question: Question) -> Iterator[tuple[Span, str]]:
    """What may be an id and not a name, such as `Q42` or `/m/0d05w3`."""
    for span in question.marked:
        yield span, question.quote(span)
    for found in re.finditer(r"\S*\w", question.text):
        id = re.sub(r"['’]s$", "", found[0])
        if re.search(r"[^\W\d]\d|[/:]\w", id):
            yield question.within(found.start(), found.start() + len(id)), id


def _adjoin(question: Question, one: int, other: int) -> bool:
    first, second = question.words[min(one, other)], question.words[max(one, other)]
    return len(question.text[first.end : second.start]) < 2


def _best_of_each(matches: list[Match]) -> list[Match]:
    best = {match[1:]: match for match in sorted(matches)}
    return sorted(best.values(), key=lambda match: (-match.score, match.span, match.node))
