"""Text tables: TSV, CSV, and their kin with semicolons, bars or spaces."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.arrays import from_rows, some
from kgplatform.loaders.formats import tables
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import Spool

DELIMITERS = {"\t": "tabs", "|": "bars", ";": "semicolons", ",": "commas"}
SUFFIXES = {".csv": ",;", ".psv": "|"}
MARKUP = re.compile(r'(?i)\s*(\[\s*)?(\{\s*"|\[\s*")|\s*<(\?xml|!doctype|html)')
"""JSON, XML and HTML, whose commas would pass for a table's."""
CELL_LINES = 200
"""The most lines that one quoted cell may span. An unclosed quote costs only its own line."""


def recognise(source: Source) -> bool:
    is_binary = source.sample.count(0, 0, 200) > 2
    return not is_binary and not MARKUP.match(source.text) and bool(_scores(source))


def read(
    source: Source,
    spool: Spool,
    separators: str = "",
    entities: bool = False,
    constants: dict[str, str] | None = None,
) -> None:
    batches = rows(source, find_delimiter(source, separators), spool)
    tables.read_rows(source.name, batches, spool, entities, constants)


def find_delimiter(source: Source, among: str = "") -> str:
    """The separator that cuts the most lines into the same number of cells."""
    scores = {mark: score for mark, score in _scores(source).items() if mark in (among or mark)}
    best = [mark for mark, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and "\t" not in best:
        best = [mark for mark in best if mark in SUFFIXES.get(source.suffix, "|")] or best
        if len(best) > 1:
            names = " or by ".join(DELIMITERS[mark] for mark in best)
            raise KGPlatformError(
                f"{source.name} could be separated by {names}. "
                "Give it a header, or quote the cells that hold either."
            )
    return (best or among or "\t")[0]


def _scores(source: Source) -> dict[str, tuple[bool, float]]:
    lines = [line for line in source.first_lines[:200] if not line.startswith("#")]
    lines = [re.sub(r'"[^"\t]*"', "_", line) for line in lines or source.first_lines[:200]]
    scores = {}
    for mark in DELIMITERS:
        widths = Counter(line.count(mark) + 1 for line in lines if mark in line)
        if widths:
            width, count = max(widths.items(), key=lambda item: (item[1], item[0] > 2))
            # Tabs are rare in text, so lines that have them count even if their widths differ.
            share = (widths.total() if mark == "\t" else count) / len(lines)
            scores[mark] = ((width > 2 or mark == "\t") and share >= 0.5, share)
    if not scores and len(lines) > 1 and source.most_lines_match(r"\S+ \S+ \S+ *$"):
        scores[" "] = (True, 1.0)
    return scores


def rows(source: Source, delimiter: str, spool: Spool) -> Iterator[pa.Table]:
    """Batches of `tables.ROWS`, unquoted and trimmed, with no blank rows."""
    quoter = _Quoter(source, delimiter, spool)
    held = None
    for lines in source.lines():
        batch, held = quoter.cut(pa.concat_tables([held, lines]) if held else lines, more=True)
        yield batch
    if held:
        yield quoter.cut(held, more=False)[0]


def plain_rows(lines: pa.Table, delimiter: str, trim: bool = False) -> pa.Table:
    """Cut lines at every delimiter, and leave out those with nothing in any cell."""
    blank = pc.equal(pc.binary_length(pc.ascii_ltrim(lines["text"], f" \t{delimiter}")), 0)
    lines = lines.filter(pc.invert(blank)) if some(blank) else lines
    cells = pc.split_pattern(lines["text"].combine_chunks(), delimiter)
    if trim:
        cells = pa.ListArray.from_arrays(cells.offsets, pc.utf8_trim_whitespace(cells.values))
    return pa.table([lines["line"], cells], schema=tables.ROWS)


class _Quoter:
    """Cuts lines into cells. Only the lines that have a quoted cell pass through Python."""

    def __init__(self, source: Source, delimiter: str, spool: Spool) -> None:
        self._delimiter, self._ledger = delimiter, spool.ledger
        # Between tabs or bars, quotes are often just text, as in the song title "Heroes".
        self._always = delimiter in ",;" or source.most_lines_match('"')
        mark = re.escape(delimiter)
        self._opening = rf'(^|{mark}) *"'
        self._cell = re.compile(
            rf' *"((?:[^"]|"")*+)" *({mark}|\Z)|(?! *")([^{mark}\n]*)({mark}|\Z)'
        )
        self._unclosed = re.compile(r' *"(?:[^"]|"")*+\Z')

    def cut(self, lines: pa.Table, more: bool) -> tuple[pa.Table, pa.Table | None]:
        """The rows of these lines, and any last lines whose quoted cell may end in `more`."""
        text = lines["text"].combine_chunks()
        if b'"' not in (text.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            return plain_rows(lines, self._delimiter, trim=True), None
        texts, numbers = text.to_pylist(), lines["line"].to_pylist()
        plain, quoted, held = np.ones(len(texts), bool), [], None
        for index in pc.indices_nonzero(pc.match_substring_regex(text, self._opening)).to_pylist():
            if not plain[index]:
                continue
            cells, span = self._record(texts, index)
            if cells is None and more and index + span > len(texts):
                plain[index:], held = False, lines.slice(index)
                break
            if cells is not None and (
                self._always or self._needs_quotes(cells, texts[index : index + span])
            ):
                plain[index : index + span] = False
                if any(cells):
                    quoted.append((numbers[index], cells))
            elif cells is None and self._always:
                plain[index] = False
                self._ledger.read += 1
                reason = "a quoted cell is not closed, or text follows its closing quote"
                self._ledger.reject(numbers[index], reason, texts[index])
        parts = [plain_rows(lines.filter(plain), self._delimiter, trim=True)]
        return pa.concat_tables([*parts, from_rows(quoted, tables.ROWS)]).sort_by("line"), held

    def _record(self, texts: list[str], index: int) -> tuple[list[str] | None, int]:
        """The cells of the record that begins at this line, or None; and the lines it spans."""
        text, span, position, cells = texts[index], 1, 0, []
        while True:
            if match := self._cell.match(text, position):
                quoted, after_quoted, bare, after_bare = match.groups()
                cells.append(bare.strip() if quoted is None else quoted.replace('""', '"'))
                if not (after_quoted or after_bare):
                    return cells, span
                position = match.end()
            elif not self._unclosed.match(text, position) or span >= CELL_LINES:
                return None, span
            elif index + span == len(texts):
                return None, span + 1
            else:
                text, span = f"{text}\n{texts[index + span]}", span + 1

    def _needs_quotes(self, cells: list[str], lines: list[str]) -> bool:
        # Stray quotes on two whole rows would otherwise make one row of them and all between.
        if len(lines) > 1 and all(line.count(self._delimiter) + 1 == len(cells) for line in lines):
            return False
        return any(re.search(r'["\t\r\n,|]|^\s|\s$', cell) for cell in cells)
