"""A file of link queries: a tab-separated head, relation and tail a line, with one `?`."""

import re
from pathlib import Path

from kgplatform.errors import KGPlatformError

QUOTED = re.compile(r'"(?:[^"]|"")*+"')

Query = tuple[str | None, str | None, str | None]
"""(head, relation, tail), with None for the part to find."""


def read_queries(path: str | Path) -> list[Query]:
    try:
        lines = Path(path).read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise KGPlatformError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    queries: list[Query] = []
    for number, line in enumerate(lines, 1):
        cells = tab_separated(line.strip())
        if not any(cells) or [cell.lower() for cell in cells] == ["head", "relation", "tail"]:
            continue
        if len(cells) != 3 or cells.count("?") != 1:
            raise KGPlatformError(
                f"Line {number} of {path} is not a query: {line[:80]!r}. Write a head, a relation "
                "and a tail with tabs between them, and ? for the one to find."
            )
        head, relation, tail = (None if cell == "?" else cell for cell in cells)
        queries.append((head, relation, tail))
    if not queries:
        raise KGPlatformError(f"{path} holds no queries. Check that it is the right file.")
    return queries


def tab_separated(line: str) -> list[str]:
    """A line's cells, without the padding and the quotes that a spreadsheet adds."""
    cells = (cell.strip() for cell in line.split("\t"))
    return [cell[1:-1].replace('""', '"') if QUOTED.fullmatch(cell) else cell for cell in cells]
