"""Documents, one a line of TSV or JSON Lines, split into sentences."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import sentencex

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.arrays import rows_of
from kgplatform.loaders.ledger import Ledger
from kgplatform.loaders.queries import tab_separated
from kgplatform.loaders.source import Source, opened

TEXT_KEYS = ("text", "contents", "content", "body", "abstract")
TITLE_KEYS = ("title", "name", "entity", "id")
COLUMN_NAME = re.compile(r"[\w -]{0,24}")
BATCH_BYTES = 2 << 20


class Sentence(NamedTuple):
    id: str
    """A digest of the other two, so that a sentence is loaded once."""
    title: str
    text: str


@contextmanager
def sentences(files: Sequence[str | Path], ledger: Ledger) -> Iterator[Iterator[list[Sentence]]]:
    """Batches of sentences. The files are read to their end, and any fault raised, on entry."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        for file in files:
            with opened(Path(file).expanduser(), ledger) as source, ledger.reading(source.name):
                for title, text in _documents(source, ledger):
                    spool.writelines(f"{json.dumps(row)}\n" for row in _split(title, text))
        if not spool.tell():
            raise KGPlatformError("The input holds no documents. Check that it is the right file.")
        spool.seek(0)
        batches = iter(lambda: spool.readlines(BATCH_BYTES), [])
        yield ([Sentence(*json.loads(line)) for line in lines] for lines in batches)


def _split(title: str, text: str) -> Iterator[Sentence]:
    for sentence in filter(None, map(str.strip, sentencex.segment("en", text))):
        yield Sentence(
            hashlib.sha256(f"{title}\n{sentence}".encode()).hexdigest()[:24], title, sentence
        )


def _documents(source: Source, ledger: Ledger) -> Iterator[tuple[str, str]]:
    is_json = source.most_lines_match(r"\s*\{")
    if not is_json and (source.suffix in (".csv", ".json", ".xlsx") or "\0" in source.text[:99]):
        raise KGPlatformError(
            f"Save {source.name} as TSV or JSON Lines, in UTF-8, a document a line."
        )
    header, above = _header(source) if not is_json else (None, set())
    for lines in source.lines():
        for number, line in rows_of(lines):
            if not line.strip() or line in above:
                continue
            ledger.read += 1
            try:
                yield _title_and_text(json.loads(line) if is_json else _record(line, header))
            except ValueError as error:
                ledger.reject(number, str(error), line)


def _header(source: Source) -> tuple[list[str] | None, set[str]]:
    """A table's column names, if it has them, and the lines up to there."""
    for count, line in enumerate(source.first_lines[:10], 1):
        names = [cell.lower() for cell in tab_separated(line)]
        if not set(names).isdisjoint(TEXT_KEYS) and all(map(COLUMN_NAME.fullmatch, names)):
            return names, set(source.first_lines[:count])
        if sum(map(bool, names)) > 1:  # no title above a header fills two cells
            break
    return None, set()


def _record(line: str, header: list[str] | None) -> dict[str, str]:
    cells = tab_separated(line.rstrip())
    if header is None:
        if len(cells) < 2:
            raise ValueError("no tab between a title and a text")
        return {"title": cells[0], "text": cells[-1]}
    if len(cells) > len(header):
        raise ValueError(f"{len(cells)} cells under {len(header)} headers")
    return dict(zip(header, cells, strict=False))


def _title_and_text(record: object) -> tuple[str, str]:
    fields = (
        {key.lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
    )
    text = next((fields[key] for key in TEXT_KEYS if fields.get(key)), None)
    if not isinstance(text, str):
        raise ValueError("no text")
    title = str(next((fields[key] for key in TITLE_KEYS if fields.get(key)), ""))
    (title + text).encode()  # JSON can spell half a surrogate pair, which Neo4j cannot store
    return title, text
