"""Between what users give and get, and the numbers inside."""

from collections.abc import Sequence

import pandas as pd

from kgplatform.store.snapshot import Integers, Vocabulary

Numbers = Sequence[int] | Integers


def listed(texts: str | Sequence[str]) -> list[str]:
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
