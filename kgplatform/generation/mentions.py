"""Where a text names the entities of its facts, though it seldom spells them as they do."""

import calendar
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from rapidfuzz import fuzz, process

from kgplatform.generation import words

ALIKE = 82  # of 100, for a name that is not found as it is spelt
SLACK = 5  # words and marks that a mention may have beyond its name's


@lru_cache(1 << 16)
def marked(text: str, names: tuple[str, ...]) -> tuple[str | int, ...]:
    """The words of a text, with each mention replaced by the number of its name."""
    found = words.split(text)
    keys = [_key(word) for word in found]
    widest = max((len(words.split(name)) for name in names), default=0) + SLACK
    spans = {
        (start, stop): "".join(keys[start:stop])
        for start in range(len(keys))
        if keys[start]
        for stop in range(start + 1, min(start + widest, len(keys)) + 1)
        if keys[stop - 1]
    }
    meanings = {key: n for n, name in enumerate(names) for key in _shortenings(name)}
    meanings |= {_key(name): n for n, name in enumerate(names)}
    owners: dict[int, tuple[int, int]] = {}  # a word's mention: its first word, and its name

    def is_free(span: tuple[int, int]) -> bool:
        return owners.keys().isdisjoint(range(*span))

    def take(span: tuple[int, int], name: int) -> None:
        start, stop = span
        stop += found[stop : stop + 1] == [")"] and "(" in found[start:stop]
        owners.update(dict.fromkeys(range(start, stop), (start, name)))

    exact = [span for span, key in spans.items() if key in meanings]
    for span in sorted(exact, key=lambda span: span[0] - span[1]):
        if is_free(span):
            take(span, meanings[spans[span]])
    for name in sorted(set(range(len(names))) - {name for _, name in owners.values()}):
        free = {span: key for span, key in spans.items() if is_free(span)}
        if best := process.extractOne(
            _key(names[name]), free, scorer=fuzz.ratio, score_cutoff=ALIKE
        ):
            take(best[2], name)
    return tuple(
        owners[place][1] if place in owners else word
        for place, word in enumerate(found)
        if place not in owners or owners[place][0] == place
    )


@lru_cache(1 << 16)
def _key(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.lower())))


@lru_cache(1 << 14)
def _shortenings(name: str) -> frozenset[str]:
    return frozenset(map(_key, _spellings(name))) - (words.FUNCTION_WORDS - {"us"})


def _spellings(name: str) -> Iterator[str]:
    bare = re.sub(r"\s*\(.*\)$", "", name)
    yield from (bare, bare.partition(", ")[0], re.sub(r"\.0$", "", bare), f"{bare}s")
    if re.fullmatch(r"[A-Z]\w+ [a-z]+", bare):  # English language
        yield bare.split()[0]
    if re.fullmatch(r"[A-Z]\w+( [A-Z]\w+)+", bare):  # United Kingdom
        yield "".join(word[0] for word in bare.split())
    if date := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", name):
        year, month, day = map(int, date.groups())
        for spelt in (calendar.month_name[month], calendar.month_abbr[month], date[2]):
            for nth in (date[3], *(f"{day}{ending}" for ending in ("", "st", "nd", "rd", "th"))):
                yield from (f"{spelt}{nth}{year}", f"{nth}{spelt}{year}", f"{nth}of{spelt}{year}")
