"""Spreadsheets: xlsx, and the other workbooks that calamine reads."""

import re
from datetime import datetime, time

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.arrays import from_rows
from kgplatform.loaders.formats import columns, tables
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import Spool

FIRST_MEMBER = rb"PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/|mimetype)"


def recognise(source: Source) -> bool:
    is_old_excel = source.sample.startswith(b"\xd0\xcf\x11\xe0")
    return is_old_excel or bool(re.match(FIRST_MEMBER, source.sample, re.DOTALL))


def read(source: Source, spool: Spool, entities: bool = False) -> None:
    sheets = _sheets(source, spool, None if entities else spool.options.sheet)
    if len(sheets) > 1:
        headed = {name: rows for name, rows in sheets.items() if _has_header(rows, spool, entities)}
        if not headed:
            raise KGPlatformError(
                f"{source.name} has several sheets, and none with a known header. "
                f"Choose with --sheet: {', '.join(sheets)}."
            )
        if others := [name for name in sheets if name not in headed]:
            spool.ledger.note(f"{source.name}: sheets not read (see --sheet): {', '.join(others)}.")
        sheets = headed
    for name, rows in sheets.items():
        with spool.ledger.reading(place := f"{source.name}, sheet {name}"):
            tables.read_rows(place, iter([rows]), spool, entities)


def _sheets(source: Source, spool: Spool, chosen: str | None) -> dict[str, pa.Table]:
    """The chosen sheet, or all the visible ones that hold anything, as `tables.ROWS`."""
    try:
        with source.saved(spool.scratch).open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if chosen is not None and chosen not in book.sheet_names:
            raise KGPlatformError(
                f"{source.name} has no sheet {chosen!r}. It has {', '.join(book.sheet_names)}."
            )
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        merges = b"opendocument" not in source.sample[:100]  # calamine has none for ODS
        sheets = {
            name: _rows(book.get_sheet_by_name(name, load_merged_cells=merges))
            for name in ([chosen] if chosen else names)
        }
    except CalamineError as error:
        raise KGPlatformError(
            f"{source.name} cannot be read as a workbook ({error}). Save it again as xlsx."
        ) from error
    return {name: rows for name, rows in sheets.items() if len(rows)}


def _rows(sheet: CalamineSheet) -> pa.Table:
    rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)
    # A cell merged down a column is meant for every row that it spans.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        for row in rows[first - top + 1 : last - top + 1] if first >= top else ():
            if 0 <= column - left < len(row):
                row[column - left] = rows[first - top][column - left]
    return from_rows([(n, row) for n, row in enumerate(rows, top + 1) if any(row)], tables.ROWS)


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).strip()


def _has_header(rows: pa.Table, spool: Spool, entities: bool) -> bool:
    try:
        sample = rows["cells"][: tables.SAMPLE_ROWS].to_pylist()
        return bool(columns.find("", sample, spool.options, entities).header)
    except KGPlatformError:
        return False
