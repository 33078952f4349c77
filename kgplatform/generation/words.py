"""From text to words and back, in English."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

CLITIC = r"(?:s|re|ve|m|ll|d|t)\b"
LOOSE_CLITIC = re.compile(rf"(?i)\s*' ?(?={CLITIC})|\s(?=n't\b)")
WORD = re.compile(rf"(?i)\d+(?:[.,:]\d+)+|[^\W_]+|'{CLITIC}|[^\s\"“”`_]")
NO_SPACE_BEFORE = re.compile(rf"[.,;:!?)%/-]$|'(?:{CLITIC})?$")
NO_SPACE_AFTER = frozenset("($/-")
STOPS = frozenset(".!?")
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a about after again all also am an and any are aren as at be because been before being "
        "both but by can could couldn did didn do does doesn doing don down during each for from "
        "had has have having he her here hers herself him himself his how i if in into is isn it "
        "its itself just may me might more most must my myself no nor not now of off oh ok on once "
        "only or other our out over own same shall she should so some such than that the their "
        "them themselves then there these they this those through to too under until up us very "
        "was wasn we were what when where which while who whom whose why will with won would "
        "wouldn yes you your yours yourself",
    )
)


def split(text: str) -> list[str]:
    """Words and marks, alike for text that is typed and text that was already split."""
    text = unicodedata.normalize("NFC", text).replace("’", "'")
    return WORD.findall(LOOSE_CLITIC.sub(lambda found: found[0].strip(), text))


def lowered(text: str) -> list[str]:
    return [word.lower() for word in split(text)]


def join(words: Iterable[tuple[str, bool]]) -> str:
    """Each word comes with whether it must keep its spelling when it opens a sentence."""
    text, last = "", "."
    for word, verbatim in words:
        if word == "." and text.endswith("."):  # as after `Apple Inc.`
            last = word
            continue
        if text and last not in NO_SPACE_AFTER and not NO_SPACE_BEFORE.match(word):
            text += " "
        text += word[0].upper() + word[1:] if last in STOPS and not verbatim else word
        last = word
    return text


def is_content(word: str) -> bool:
    """Of a word in lower case."""
    return len(word) > 1 and word.isalpha() and word not in FUNCTION_WORDS


@lru_cache(1 << 16)
def forms(word: str) -> tuple[str, ...]:
    """A word in lower case, and then what it may be an inflection of."""
    stems = [word]
    for ending, replacements in [
        *(("ies", ["y"]), ("ied", ["y"]), ("s", [""]), ("es", [""])),
        *(("ed", ["e", ""]), ("ing", ["e", ""])),
    ]:
        if word.endswith(ending) and len(stem := word.removesuffix(ending)) > 2:
            stems += [stem + replacement for replacement in replacements]
            if ending in ("ed", "ing") and stem[-1] == stem[-2]:  # stopped, running
                stems.append(stem[:-1])
    return tuple(dict.fromkeys(stems))
