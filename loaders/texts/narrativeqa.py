"""NarrativeQA (Kočiský et al., 2018): questions on the summaries of stories."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.examples import Example
from kgplatform.loaders.questions import read_text
from kgplatform.loaders.source import plain_name


def examples(path: Path) -> Iterator[tuple[str, Example]]:
    """Each with its split. `path` is the folder, or the table of questions in it."""
    folder = path if path.is_dir() else path.parent
    questions = _find(folder, "qaps.csv") if path.is_dir() else path
    summaries = _find(folder, "summaries.csv")
    passages = {id: text for id, text in _rows(summaries, "document_id", "summary") if text}
    columns = ("document_id", "set", "question", "answer1", "answer2")
    for id, split, question, *answers in _rows(questions, *columns):
        if id not in passages:
            raise KGPlatformError(
                f"{summaries} has no summary of {id!r}, which {questions} asks of."
            )
        yield split.lower(), Example(question, tuple(filter(None, answers)), passage=passages[id])


def _find(folder: Path, name: str) -> Path:
    for file in sorted(folder.rglob("*")):
        if plain_name(file.name) == name:
            return file
    raise KGPlatformError(f"There is no {name} in {folder}. Give a folder laid out as NarrativeQA.")


def _rows(file: Path, *columns: str) -> list[list[str]]:
    try:
        read = csv.reader(io.StringIO(read_text(file), newline=""), strict=True)
        header, *rows = [cells for row in read if any(cells := list(map(str.strip, row)))] or [[]]
    except csv.Error as error:
        raise KGPlatformError(f"{file} is not a CSV table ({error}). Fetch it again.") from error
    names = [name.lower() for name in header]
    if missing := [name for name in columns if name not in names]:
        raise KGPlatformError(
            f"{file} has no column {missing[0]}. Its first row must name {', '.join(columns)}, "
            "with commas between them."
        )
    places = [names.index(name) for name in columns]
    if short := next((row for row in rows if len(row) <= max(places)), None):
        raise KGPlatformError(f"A row of {file} has too few cells: {','.join(short)[:80]!r}.")
    return [[row[place] for place in places] for row in rows if row != header]
