"""Literals travel as text with a kind, and become typed values only on their way out."""

import contextlib
import math
import re
from collections.abc import Iterable

from kgplatform.loaders import dates
from kgplatform.loaders.contents import Value

ENTITY = "entity"
"""The kind of an object that is no literal."""
TEXT, INTEGER, FLOAT, NUMBER, BOOLEAN, DATE = "text integer float number boolean date".split()  # noqa: SIM905

XSD = {
    **dict.fromkeys(("double", "float"), FLOAT),
    **dict.fromkeys(("date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth"), DATE),
    "decimal": NUMBER,
    "boolean": BOOLEAN,
}
WHOLE_DAY = re.compile(r"\d{4}([-/])\d\d\1\d\d|(\d\d?[ -][A-Za-z]+[ -]|[A-Za-z]+ \d\d?, )\d{4}")
WHOLE = re.compile(r"[+-]?\d{1,19}", re.ASCII)


def xsd_kind(name: str) -> str:
    """The kind of the XML Schema datatype with this local name."""
    is_integer = name.lower().endswith(("integer", "int", "long", "short", "byte"))
    return INTEGER if is_integer else XSD.get(name, TEXT)


def guess(text: str) -> str:
    """The kind of untyped text. It is a number only if it reads back the same: `007` does not."""
    if text.lower() in ("true", "false"):
        return BOOLEAN
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        number = typed(text, NUMBER)
        if not isinstance(number, str) and repr(number) == text:
            return INTEGER if isinstance(number, int) else FLOAT
    elif WHOLE_DAY.fullmatch(text) and typed(text, DATE) != text:
        return DATE
    return TEXT


def common(kinds: Iterable[str]) -> str:
    """The one kind that can hold values of all these kinds."""
    distinct = set(kinds)
    if distinct == {INTEGER, FLOAT}:
        return FLOAT
    return distinct.pop() if len(distinct) == 1 else TEXT


def typed(text: str, kind: str) -> Value:
    """The value of a literal. Text that its kind cannot hold without loss stays text."""
    if kind == TEXT:
        return text
    with contextlib.suppress(ValueError):
        if kind == BOOLEAN:
            return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)
        if kind == DATE:
            match = dates.ISO.fullmatch(text)
            has_time = match and not match["precision"] and (match["time"] or "").strip("0:.")
            date = None if has_time else dates.parse(text)
            return date.value if date else text
        if kind != FLOAT and text.lstrip("+-").isdigit():
            return int(text) if WHOLE.fullmatch(text) and -(2**63) <= int(text) < 2**63 else text
        if kind != INTEGER:
            number = float(text)
            overflowed = math.isinf(number) and "inf" not in text.lower()
            return text if overflowed else number
    return text


def unify(literals: list[tuple[str, str]]) -> list[Value]:
    """The values of (text, kind) pairs, all of one type, as a list in Neo4j must be."""
    values = [typed(*literal) for literal in literals]
    types = set(map(type, values))
    if len(types) == 1:
        return values
    if types == {int, float} and all(float(v) == v for v in values if isinstance(v, int)):
        return [float(value) for value in values]
    return [text for text, _ in literals]


def unescape(text: str) -> str:
    """Undo backslash escapes in the manner of Java, where two may make up one character."""
    if "\\" not in text:
        return text
    units = re.sub(r"\\(?:u([0-9A-Fa-f]{4})|(.))", _unescaped, text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    return {"t": "\t", "n": "\n", "r": "\r"}.get(escape[2], escape[2])
