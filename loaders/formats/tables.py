"""What all tables share, be they text, workbooks or data frames: cells to facts and entities."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.loaders import dates, literals, spreadsheet
from kgplatform.loaders.arrays import map_distinct, some, split, with_columns
from kgplatform.loaders.formats import columns
from kgplatform.loaders.formats.columns import TRIPLE, Layout
from kgplatform.loaders.spool import Spool
from kgplatform.loaders.vocabulary import ALIASES, NAMING, TYPES

ROWS = pa.schema({"line": pa.int64(), "cells": pa.list_(pa.string())})
SAMPLE_ROWS = 2000
DATE = pa.struct({"value": pa.int64(), "precision": pa.int64()})
STATUSES = {name: name for name in ("fact", "valid", "test", "predicted", "rejected")} | {
    "": "fact",
    "train": "fact",
    "dev": "valid",
    "validation": "valid",
}
OPEN_ENDS = {"present", "now", "ongoing", "current", "unknown", "na", "n/a", "nan", "null", "none"}


def read_rows(
    name: str,
    batches: Iterator[pa.Table],
    spool: Spool,
    entities: bool = False,
    constants: dict[str, str] | None = None,
) -> None:
    """Load batches of `ROWS`, none of them blank, whose layout is still to be found."""
    first = next((batch for batch in batches if len(batch)), None)
    if first is None:
        return
    sample = first["cells"][:SAMPLE_ROWS].to_pylist()
    layout = columns.find(name, sample, spool.options, entities)
    layout.constants.update(constants or {})
    for line, row in zip(
        first["line"][: max(layout.skip - 1, 0)].to_pylist(), sample, strict=False
    ):
        if columns.filled(row) < 3:
            spool.ledger.note(f"{name}: the text above the header was passed over.")
        else:
            spool.ledger.read += 1
            spool.ledger.reject(line, "it is above the header", "\t".join(row))
    body = chain([first.slice(layout.skip)], batches)
    load(name, (to_columns(batch, layout, spool) for batch in body), layout, spool)


def to_columns(rows: pa.Table, layout: Layout, spool: Spool) -> pa.Table:
    """Count `ROWS` as read, reject the misshapen, and return `line` and a column for each cell."""
    spool.ledger.read += len(rows)
    width, cells = layout.width, rows["cells"].combine_chunks()
    lengths = pc.list_value_length(cells).to_numpy()
    # Under a header, a row may stop once it has given what is required.
    required = [layout.roles.get(role, 0) for role in (*TRIPLE, "id")]
    least = max(required) + 1 if layout.header or width > len(layout.roles) else width
    fits = lengths == width
    for index in np.flatnonzero(~fits):
        row = cells[index].as_py()
        fits[index] = len(row) >= least and not columns.filled(row[width:])
        if not fits[index]:
            reason = f"expected {width} columns, found {len(row)}"
            spool.ledger.reject(rows["line"][index].as_py(), reason, "\t".join(row))
    starts, lengths = cells.offsets.to_numpy()[:-1][fits], lengths[fits]
    table = {"line": rows["line"].filter(fits)}
    for column in range(width):
        absent = lengths <= column
        taken = cells.values.take(pa.array(starts + column, mask=absent if absent.any() else None))
        table[str(column)] = pc.fill_null(taken, "")
    return pa.table(table)


def load(name: str, batches: Iterable[pa.Table], layout: Layout, spool: Spool) -> None:
    """Load batches of `line` and text columns called "0", "1" and so on."""
    batches = (_without_repeated_headers(batch, layout, spool) for batch in batches)
    if "id" in layout.roles:
        _load_entities(batches, layout, spool)
        return
    spool.has_fact_table = True
    ignored: set[int] = set()
    for index, batch in enumerate(batches):
        layout = layout if index else _without_namesakes(layout, batch)
        unused = set(range(layout.width)) - set(layout.roles.values()) - ignored
        ignored |= {column for column in unused if some(pc.not_equal(batch[str(column)], ""))}
        facts = {role: batch[str(column)] for role, column in layout.roles.items()}
        if tuple(layout.header[:3]) == TRIPLE:  # as our own export begins
            facts = {role: spreadsheet.restore(column) for role, column in facts.items()}
        add_facts(with_columns(batch.select(["line"]), **(layout.constants | facts)), spool)
    if ignored:
        names = [(layout.header[i] if layout.header else "") or str(i + 1) for i in sorted(ignored)]
        spool.ledger.note(f"{name}: these columns were not loaded: {', '.join(names)}.")


def add_facts(table: pa.Table, spool: Spool) -> None:
    """Type the text columns that are named for their roles, and spool the rows that can be."""
    if "time" in table.column_names:
        table = with_columns(table, start=table["time"], end=table["time"]).drop_columns("time")

    def date(text: str) -> dates.Date | None:
        is_open = text.lower() in OPEN_ENDS or text in ("-", "?")
        return None if is_open else dates.parse(normalize("NFKC", text), spool.options.date_format)

    converters: dict[str, tuple[Callable[[str], Any], pa.DataType]] = {
        "start": (date, DATE),
        "end": (date, DATE),
        "weight": (number, pa.float64()),
        "confidence": (number, pa.float64()),
        "negative": (_flag, pa.bool_()),
        "status": (_status, pa.string()),
        "reason": (lambda text: text or None, pa.string()),
        "run": (lambda text: text or None, pa.string()),
    }
    for role, (convert, to) in converters.items():
        if role in table.column_names:
            table = _converted(table, role, convert, to, spool)
    spool.add_edges(_unpack_dates(table))


def with_publishers_dates(table: pa.Table, parse: Callable[[str], dates.Date | None]) -> pa.Table:
    """Turn any text `start` and `end` into the columns of `EDGES`, by a lenient `parse`."""
    roles = {"start", "end"} & set(table.column_names)
    parsed = {role: map_distinct(table[role], parse, DATE) for role in roles}
    return _unpack_dates(with_columns(table, **parsed))


def _unpack_dates(table: pa.Table) -> pa.Table:
    """Turn `start` and `end` columns of type `DATE` into the four columns of `EDGES`."""
    for role in {"start", "end"} & set(table.column_names):
        value, precision = (pc.struct_field(table[role], field.name) for field in DATE)
        table = with_columns(table, **{role: value, f"{role}_precision": precision})
    return table


def _converted(
    table: pa.Table, role: str, convert: Callable[[str], Any], to: pa.DataType, spool: Spool
) -> pa.Table:
    faults: dict[str, str] = {}

    def attempt(text: str) -> Any:
        try:
            return convert(text)
        except ValueError as error:
            faults[text] = f"the {role} {error}"
            return None

    converted = map_distinct(table[role], attempt, to)
    if faults:
        reasons = map_distinct(table[role], faults.get)
        for row in with_columns(table, why=reasons).filter(pc.is_valid(reasons)).to_pylist():
            text = "\t".join(row[name] for name in (*TRIPLE, role))
            spool.ledger.reject(row["line"], row["why"], text)
        return with_columns(table, **{role: converted}).filter(pc.is_null(reasons))
    return with_columns(table, **{role: converted})


def number(text: str) -> float | None:
    if text.lower() in ("", "-", "na", "n/a", "nan", "null", "none"):
        return None
    digits = re.sub(r"(?<=\d)[ '’](?=\d{3})", "", normalize("NFKC", text)).replace("−", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"{text!r} may hold a decimal or a thousands mark: write it as 1234.5")
    # Where there are both marks, or one repeats, the first separates thousands.
    if grouped := re.fullmatch(r"[+-]?\d{1,3}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", digits):
        digits = digits.replace(grouped[1], "") if grouped[2] or grouped[3] else digits
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{text!r} is not a number")
    return number


def _flag(text: str) -> bool:
    value = literals.typed(text or "false", literals.BOOLEAN)
    if isinstance(value, str):
        raise ValueError(f"{text!r} is neither true nor false")
    return bool(value)


def _status(text: str) -> str:
    if text.lower() not in STATUSES:
        raise ValueError(f"{text!r} is none of fact, valid, test, predicted and rejected")
    return STATUSES[text.lower()]


def _without_namesakes(layout: Layout, batch: pa.Table) -> Layout:
    """Leave alone a column that has one of our headers but none of our values: status `active`."""
    patterns = {
        "status": "|".join(filter(None, STATUSES)),
        "negative": "true|false|0|1",
        "confidence": r"[\d.,e+-]+",
    }
    roles = dict(layout.roles)
    for role in patterns.keys() & roles.keys():
        cells = batch[str(roles[role])]
        ours = pc.match_substring_regex(cells, f"(?i)^({patterns[role]})$")
        if some(pc.not_equal(cells, "")) and not some(ours):
            del roles[role]
    return replace(layout, roles=roles)


def _without_repeated_headers(batch: pa.Table, layout: Layout, spool: Spool) -> pa.Table:
    if not layout.header:
        return batch
    same = (pc.equal(batch[str(i)], layout.header[i]) for i in layout.roles.values())
    headers, rest = split(batch, reduce(pc.and_, same))
    spool.ledger.skip(len(headers), "repeats of the header")
    return rest


def _load_entities(batches: Iterable[pa.Table], layout: Layout, spool: Spool) -> None:
    keys = {i: cell.replace("\0", "") or f"column_{i + 1}" for i, cell in enumerate(layout.header)}
    keys.pop(layout.roles["id"], None)
    keys |= {column: role for role, column in layout.roles.items() if role != "id"}
    kinds: dict[str, set[str]] = defaultdict(set)
    for batch in batches:
        batch = spool.checked(with_columns(batch, id=batch[str(layout.roles["id"])]), "id")
        # The row is the record, so two rows are duplicates only if they agree in every cell.
        whole = pc.binary_join_element_wise(*(batch[str(i)] for i in range(layout.width)), "\t")
        spool.insert("literals", pa.table({"head": batch["id"], "value": whole}))
        for column, key in keys.items():
            cells = pa.table({"head": batch["id"], "value": batch[str(column)]})
            if key in (ALIASES, TYPES):
                parts = pc.split_pattern_regex(cells["value"].combine_chunks(), r"\s*[|;]\s*")
                heads = cells["head"].take(pc.list_parent_indices(parts))
                cells = pa.table({"head": heads, "value": pc.list_flatten(parts)})
            cells = cells.filter(pc.not_equal(cells["value"], ""))
            if key in NAMING:
                spool.add_details(with_columns(cells, relation=key))
                continue
            if pattern := spool.options.date_format:
                respell = partial(dates.respell, pattern=pattern)
                cells = with_columns(cells, value=map_distinct(cells["value"], respell))
            texts = pc.unique(cells["value"]).to_pylist()
            # Once a column is text it stays so, and a few more values serve only for the note.
            kinds[key].update(
                map(literals.guess, texts[: 99 if literals.TEXT in kinds[key] else None])
            )
            spool.add_details(with_columns(cells, relation=key, kind="undecided"))
    # A column has one kind, which is known only after its last row.
    for key, found in kinds.items():
        decide = "UPDATE literals SET kind = $kind WHERE kind = 'undecided' AND relation = $key"
        spool.count(decide, kind=literals.common(found), key=key)
        if len(found) > 1 and literals.common(found) == literals.TEXT:
            spool.ledger.note(f"Column {key} mixes kinds of value, so all were kept as text.")
