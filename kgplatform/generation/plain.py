"""Sentences built from the names of relations. They need no model, and say only the facts."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from kgplatform.learning import text
from kgplatform.loaders.examples import Triple

PREPOSITION = r"(?:about|after|as|at|by|for|from|in|into|of|on|to|under|with)"
FINITE = (
    r"(?:is|are|was|were|can|died|borders|causes|contains|creates|desires|employs|entails|follows"
    r"|has|imports|exports|includes|influences|knows|likes|loves|owns|precedes|produces|replaces"
    r"|requires|serves|speaks|teaches|treats|uses|wrote|won|acted|worked|played|lived|graduated)"
)
CONCEPTNET = re.findall(
    r"[^,]+",
    "at location,capable of,causes desire,created by,defined as,derived from,distinct from,"
    "etymologically derived from,etymologically related to,form of,has a,has context,"
    "has first subevent,has last subevent,has prerequisite,has property,has subevent,instance of,"
    "is a,located near,made of,manner of,motivated by goal,not capable of,not desires,"
    "not has property,part of,receives action,related to,similar to,symbol of,used for",
)
RUN_TOGETHER = {name.replace(" ", ""): name for name in CONCEPTNET}
"""Some copies of ConceptNet write its relations in lower case, which hides their words."""
IDIOMS = {
    "at location": "is found at",
    "causes desire": "makes one want",
    "has a": "has",
    "has property": "is",
    "located near": "is near",
    "motivated by goal": "is motivated by",
    "not desires": "does not desire",
    "not has property": "is not",
    "receives action": "can be",
    "starring": "stars",
}


@lru_cache(1 << 12)
def phrase(relation: str) -> str:
    """A relation's name in words. Of a path such as /people/person/gender, the last part."""
    found = text.words(relation.rpartition("/")[2] if relation.startswith("/") else relation)
    return RUN_TOGETHER.get(found, found) or relation


def sentences(facts: Iterable[Triple]) -> str:
    """A sentence for each head and relation, with all its tails."""
    tails: dict[tuple[str, str], list[str]] = {}
    for head, relation, tail in facts:
        tails.setdefault((head, relation), []).append(tail)
    return " ".join(sentence(*start, found) for start, found in tails.items())


def sentence(head: str, relation: str, tails: Sequence[str], when: str = "") -> str:
    listed = f"{', '.join(tails[:-1])} and {tails[-1]}" if len(tails) > 1 else tails[0]
    said = phrase(relation)
    if verb := _as_verb(said):
        clause = f"{head} {verb} {listed}"
    else:
        noun = said.removeprefix("has ")
        is_plural = len(tails) > 1 and noun.endswith("s")
        clause = f"The {noun} of {head} {'are' if is_plural else 'is'} {listed}"
    return f"{clause} {when}".strip().removesuffix(".") + "."


def _as_verb(said: str) -> str | None:
    """What goes between the head and the tail, unless the relation is a noun."""
    if said in IDIOMS:
        return IDIOMS[said]
    if re.fullmatch(rf"has (?!\w+ed\b|won\b)(?!.* {PREPOSITION}$).+", said):  # has genre
        return None
    if re.match(rf"{FINITE}\b|\w+ed$|\w+[^su]s (.+ )?{PREPOSITION}$", said):  # lives in
        return said
    if re.match(rf"{PREPOSITION} |.+ {PREPOSITION}$", said):  # directed by, in language
        return f"is {said}"
    return None
