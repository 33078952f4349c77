"""Edges as a tab-separated table, with a header and only the columns that the graph uses."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.loaders import dates, spreadsheet
from kgplatform.loaders.arrays import rows_of, some
from kgplatform.loaders.contents import Contents
from kgplatform.loaders.writers.common import Walk

OPTIONAL = ("status", "negative", "start", "end", "weight", "confidence", "reason", "run")


def write(contents: Contents, path: Path) -> list[str]:
    walk = Walk(contents)
    for batch in walk.entities():
        walk.left_out["entities' names and attributes"] += sum(map(len, batch.properties))
    walk.left_out["relations' names"] += sum(bool(relation.name) for relation in walk.relations)
    walk.count_unconnected()
    defused = write_edges(walk.edges, path)
    note = (
        f"Cells given an apostrophe, lest a spreadsheet run them: {defused:,}. Ingest removes it."
    )
    return walk.sentences() + [note] * bool(defused)


def write_edges(edges: Callable[[], Iterable[pa.Table]], path: Path) -> int:
    """Write the table, and return how many of its cells looked like formulas."""
    used = {name for batch in edges() for name in OPTIONAL if _is_used(batch, name)}
    names = ["head", "relation", "tail", *(name for name in OPTIONAL if name in used)]
    defused = 0
    with path.open("wb") as file:
        file.write("\t".join(names).encode() + b"\n")
        for batch in edges():
            texts = [_text(batch, name) for name in names]
            cells = [spreadsheet.defuse(text) for text in texts]
            defused += sum(
                pc.sum(changed).as_py() or 0 for changed in map(pc.not_equal, texts, cells)
            )
            file.write(spreadsheet.joined([spreadsheet.quote(column) for column in cells]))
    return defused


def _is_used(edges: pa.Table, name: str) -> bool:
    if name == "status":
        return some(pc.not_equal(edges[name], "fact"))
    return some(edges[name] if name == "negative" else pc.is_valid(edges[name]))


def _text(edges: pa.Table, name: str) -> pa.Array:
    if name not in ("start", "end"):
        return edges[name].cast(pa.string())
    rows = rows_of(edges, name, f"{name}_precision")
    return pa.array([None if row[0] is None else dates.spell(*row) for row in rows], pa.string())
