"""Every query, one a file, each opening with what it is for and the parameters that it takes.

Cypher cannot take a label, a key or an index's name as a parameter without giving up its indexes.
So `Entity`, `KEY` and `INDEX_NAME` in a query stand for names that `load` checks and puts in.
Nothing else is ever put into a query's text.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from kgplatform.errors import KGPlatformError

FOLDER = Path(__file__).parent


def load(name: str, labels: Sequence[str] = (), key: str = "", index: str = "") -> str:
    """The text of the query `name`, in which `Entity` matches any of `labels`."""
    names = {"Entity": labels, "KEY": [key], "INDEX_NAME": [index]}
    return re.sub(
        r"\b(Entity|KEY|INDEX_NAME)\b",
        lambda found: "|".join(map(quote, names[found[0]])),
        _source(name),
    )


def quote(name: str) -> str:
    # Doubling backticks would not do: Cypher also reads a backslash and u0060 as one.
    if not name or not name.isprintable() or {"`", "\\"} & set(name):
        raise KGPlatformError(
            f"{name!r} cannot be used as a label or a key: it is empty, or holds a backtick, "
            "a backslash or a control character."
        )
    return f"`{name}`"


@cache
def _source(name: str) -> str:
    return re.sub(r"//.*", "", (FOLDER / f"{name}.cypher").read_text("utf-8")).strip()
