"""A question as words, and the little English grammar that linking and matching lean on."""

import re
import unicodedata
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.questions import BRACKETED, LONGEST

MOST_WORDS = 60  # each becomes up to six of Lucene's 1,024 clauses
WORD = re.compile(r"(?<=\w)['’][sS]\b|(?<= )'s\b|[^\W_]+(?:['’](?![sS]\b)[^\W_]+)*[+#]*")
NEGATION = re.compile(r"not|never|without|except|neither|cannot|\w+n't")
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ASKING = _set("who whom whose what which when where why how")
AUXILIARIES = _set(
    "am is are was were be been being do does did has have had can could will would shall should "
    "may might must"
)
ORDERS = _set("describe show find get count")
SHARING = _set("also same share shares shared sharing co together other fellow alongside else")
"""These tell of a path that goes out along a relation and comes back along it."""
FUNCTION_WORDS = (ASKING | AUXILIARIES | SHARING) | _set(
    "'s a an the this that these those some any all each every few many much of in on at to for "
    "by with from as into about under over through between and or but if then not no there such "
    "i me my we us our you your he him his she her it its they them their "
    "please tell give list name"
)


class Word(NamedTuple):
    text: str
    key: str
    """In lower case, without accents."""
    start: int
    end: int

    @property
    def is_content(self) -> bool:
        return self.key not in FUNCTION_WORDS


class Span(NamedTuple):
    """The words from `start` up to `stop`."""

    start: int
    stop: int

    @property
    def places(self) -> range:
        return range(self.start, self.stop)

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.stop and other.start < self.stop


@dataclass(frozen=True)
class Question:
    text: str
    words: tuple[Word, ...]
    marked: tuple[Span, ...] = ()
    """What the user put in square brackets, which `text` is without."""

    @classmethod
    def parse(cls, typed: str) -> Self:
        if len(typed) > LONGEST or len(WORD.findall(typed)) > MOST_WORDS:
            raise KGPlatformError(
                f"A question may have {MOST_WORDS} words and {LONGEST:,} characters, and this has "
                f"more: {typed[:40]!r}... Ask one thing at a time."
            )
        # A lone surrogate, which is how Python reads an argument that is not UTF-8, becomes `?`.
        typed = unicodedata.normalize("NFC", typed.encode(errors="replace").decode())
        pieces = BRACKETED.split(" ".join(typed.split()))
        text = "".join(pieces)
        words = tuple(Word(w[0], fold(w[0]), *w.span()) for w in WORD.finditer(text))
        whole = cls(text, words)
        ends = [len("".join(pieces[:n])) for n in range(1, len(pieces))]
        marked = map(whole.within, ends[::2], ends[1::2])
        return cls(text, words, tuple(span for span in marked if span.places))

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(word.key for word in self.words)

    @cached_property
    def capitals(self) -> frozenset[int]:
        """The words whose capital says something, which none does if all have one."""
        if not any(word.text[0].islower() for word in self.words):
            return frozenset()
        found = {i for i, w in enumerate(self.words) if w.text[0].isupper() and w.key != "i"}
        found -= {i for i in found if self.text[: self.words[i].start].endswith("? ")}
        opens_name = 1 in found and self.words[0].is_content and self.keys[0] not in ORDERS
        return frozenset(found if opens_name else found - {0})

    @cached_property
    def written_as_names(self) -> frozenset[int]:
        return self.capitals.union(*(span.places for span in self.marked))

    def is_name(self, span: Span) -> bool:
        return not self.written_as_names.isdisjoint(span.places)

    def names_outside(self, known: Set[int]) -> str | None:
        """What is written as a name, and is not among these words."""
        places = [i for i in sorted(self.written_as_names - known) if self.words[i].is_content]
        if not places:
            return None
        start, stop = places[0], places[0] + 1
        while start - 1 in self.written_as_names:
            start -= 1
        while stop in self.written_as_names:
            stop += 1
        return self.quote(Span(start, stop))

    def negation_outside(self, known: Set[int]) -> str | None:
        words = (word for i, word in enumerate(self.words) if i not in known)
        return next((word.text for word in words if NEGATION.fullmatch(word.key)), None)

    def within(self, start: int, end: int) -> Span:
        """The words that lie between two characters."""
        return Span(sum(w.end <= start for w in self.words), sum(w.start < end for w in self.words))

    def find(self, mention: str) -> Span:
        """Where some words stand, as written if they can be found so; or else the very end."""
        wanted = keys(mention)
        starts = [i for i in range(len(self.keys)) if self.keys[i : i + len(wanted)] == wanted]
        spans = [Span(start, start + len(wanted)) for start in starts if wanted]
        end = Span(len(self.words), len(self.words))
        return max(spans, key=lambda span: self.quote(span) in mention, default=end)

    def quote(self, span: Span) -> str:
        return self.text[self.words[span.start].start : self.words[span.stop - 1].end]


@lru_cache(2**16)
def keys(text: str) -> tuple[str, ...]:
    return tuple(map(fold, WORD.findall(unicodedata.normalize("NFC", text))))


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold().translate(PLAIN_LETTERS))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def stem(word: str) -> str:
    """`actors`, `acted` and `acts` all give `act`."""
    root = re.sub(r"(?<=\w{3})(?:[eo]rs?|e[dns]?|ings?|ions?|ie[ds]|y|s)$", "", word)
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", root)
