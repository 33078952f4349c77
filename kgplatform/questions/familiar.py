"""What a trained reader can be trusted with.

A reader maps any question to one of the kinds that it was trained on, and is sure of it. Trained on
capitals, it gives a capital for `what is the population of Chad?`.
"""

from collections.abc import Collection, Iterable

from kgplatform.questions.lexicon import Lexicon
from kgplatform.questions.phrasing import Frame
from kgplatform.questions.words import FUNCTION_WORDS, keys, stem

MOST_WORDS = 1000  # a reader that has met more is used to meeting new ones
SYNONYM = 0.55  # cosine


def known_words(patterns: Iterable[str]) -> list[str] | None:
    """For a run's settings: the words of its examples, whose topics are masked, if they are few."""
    words = {word for pattern in set(patterns) for word in keys(pattern)} - FUNCTION_WORDS
    return sorted(words) if len(words) <= MOST_WORDS else None


def is_familiar(frame: Frame, known: Collection[str] | None, lexicon: Lexicon) -> bool:
    """Whether each of a question's content words is a known one, or means much the same."""
    if not known:
        return True
    stems = set(map(stem, known))
    words = {*frame.before, *frame.after} - FUNCTION_WORDS
    new = [word for word in words if stem(word) not in stems]
    if not new:
        return True
    return bool(((lexicon.vectors(new) @ lexicon.vectors(known).T).max(axis=1) >= SYNONYM).all())
