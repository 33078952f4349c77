"""Between the ids and names that users give and get, and the numbers inside."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import TypeVar

import pandas as pd

from kgplatform.errors import KGPlatformError
from kgplatform.store.snapshot import Integers, Vocabulary

LISTED = 8

Numbers = Sequence[int] | Integers
T = TypeVar("T")


def choose(text: str, candidates: Sequence[tuple[str, str]], what: str, hint: str = "") -> int:
    """The position of the one (id, name) that `text` means, among those that match it loosely."""
    exact = [i for i, (_, name) in enumerate(candidates) if name == text]
    best = exact or range(len(candidates))
    if len(best) == 1:
        return best[0]
    if not best:
        raise KGPlatformError(f"No {what} has the id or name {text!r}.{hint}")
    listed = ", ".join("{} ({})".format(*candidates[i]) for i in best[:LISTED])
    more = f" and {len(best) - LISTED} more" if len(best) > LISTED else ""
    raise KGPlatformError(f"{text!r} is ambiguous. Give one of these ids: {listed}{more}.")


def resolve_relation(relations: Vocabulary, text: str) -> int:
    if text in relations.numbers:
        return relations.numbers[text]
    pairs = list(zip(relations.ids, relations.names, strict=True))
    rows = [i for i, pair in enumerate(pairs) if text.lower() in map(str.lower, pair)]
    similar = [] if rows else get_close_matches(text, [*relations.ids, *relations.names], n=1)
    hint = f" Did you mean {similar[0]!r}?" if similar else " `kgplatform info` lists them."
    return rows[choose(text, [pairs[row] for row in rows], "relation", hint)]


def listed(texts: str | Sequence[T]) -> list[str | T]:
    """A lone string is a sequence too, but nobody means its letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def named_triples(
    entities: Vocabulary, relations: Vocabulary, heads: Numbers, types: Numbers, tails: Numbers
) -> pd.DataFrame:
    """The ids in `head`, `relation` and `tail`, and their names in `head_name` and so on."""
    parts = {"head": (entities, heads), "relation": (relations, types), "tail": (entities, tails)}
    ids = {part: [words.ids[n] for n in numbers] for part, (words, numbers) in parts.items()}
    names = {
        f"{part}_name": [words.names[n] for n in numbers]
        for part, (words, numbers) in parts.items()
    }
    return pd.DataFrame(ids | names, dtype=str)
