"""From an entity's literals to its properties."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from kgplatform.loaders import dates, literals
from kgplatform.loaders.contents import Properties, Value
from kgplatform.loaders.vocabulary import ALIASES, DESCRIPTION, NAME, NAMING

OVERFLOW = {NAME: ALIASES, DESCRIPTION: "other_descriptions"}
"""Where the further values go, for the keys that hold one."""


def assemble(rows: Iterable[tuple[str, str, str]]) -> Properties:
    """Group (key, text, kind) rows, which come ordered by key and then best first."""
    properties: Properties = {}
    further: list[tuple[str, list[Value]]] = []
    for key, group in groupby(rows, itemgetter(0)):
        if key in NAMING:
            values: list[Value] = [text for _, text, _ in group]
        else:
            pairs = [(text, kind) for _, text, kind in group]
            values = literals.unify(pairs)
            if coarse := _coarse_precisions(pairs):
                further.append((f"{key}_precision", coarse))
        properties[key] = values = list(dict.fromkeys(values))
        if key in OVERFLOW and len(values) > 1:
            properties[key] = values[:1]
            further.append((OVERFLOW[key], values[1:]))
    for key, values in further:
        merged = [*properties.get(key, []), *values]
        if len(set(map(type, merged))) > 1:
            merged = [str(value) for value in merged]
        properties[key] = list(dict.fromkeys(merged))
    return properties


def _coarse_precisions(pairs: list[tuple[str, str]]) -> list[Value]:
    found = (dates.salvage(text) for text, kind in pairs if kind == literals.DATE)
    return [date.precision for date in found if date and date.precision is not None]
