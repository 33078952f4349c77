"""The words around a name in a sentence, which say what part its entity plays there."""

import re
import zlib
from bisect import bisect_left

BEFORE = 3
WIDTH = BEFORE + 2
FEATURES = 1 << 12


def contexts(title: str, text: str, names: list[str]) -> list[list[int]]:
    """[names, WIDTH] hashed features: three words before, one after, and whether it is the title.

    Capitalised words and numbers are passed over, so that all in a list of names share a context.
    """
    found = [word for word in re.finditer(r"[^\W\d_]+", text) if word[0] == word[0].lower()]
    starts, lowered = [word.start() for word in found], text.lower()
    words = [""] * BEFORE + [word[0] for word in found] + [""]
    rows = []
    for name in names:
        start = text.find(name) if name in text else lowered.find(name.lower())
        if start < 0:  # the sentence calls it `it`, or by an alias
            window = [""] * (BEFORE + 1)
        else:
            first, after = bisect_left(starts, start), bisect_left(starts, start + len(name))
            window = [*words[first : first + BEFORE], words[after + BEFORE]]
        features = enumerate([*window, name == title])
        rows.append([zlib.crc32(f"{slot} {word}".encode()) % FEATURES for slot, word in features])
    return rows
