"""The examples in a folder or a file, by split."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.examples import Example
from kgplatform.loaders.questions import read_text
from kgplatform.loaders.source import plain_name
from kgplatform.loaders.texts import agenda, dialogues, narrativeqa, webnlg

Splits = dict[str, list[Example]]
"""Under `train`, `valid` or `test`, or under "" if nothing says which."""
Readers = dict[str, Callable[[str, str], Iterator[Example]]]
"""By a pattern that finds the format near the start of a file."""

DESCRIPTIONS: Readers = {
    webnlg.OPENING: webnlg.examples,
    agenda.ROW: agenda.examples,
    agenda.RECORDS: agenda.examples,
}
DIALOGUES: Readers = {dialogues.TURNS: dialogues.turns, dialogues.PAIR: dialogues.pairs}
SPLIT = re.compile(r"(?<![a-z])(train(?:ing)?|dev|val(?:id|idation)?|test)(?:set|data)?(?![a-z])")
NAMES = {"tr": "train", "de": "valid", "va": "valid", "te": "test"}
SUFFIXES = (".xml", ".tsv", ".json", ".jsonl", ".txt")
SAMPLE = 20_000  # characters


def descriptions(path: Path) -> Splits:
    return _read(path, DESCRIPTIONS, "WebNLG's XML or AGENDA")


def exchanges(path: Path) -> Splits:
    return _read(path, DIALOGUES, "DailyDialog, or JSON lines of `post` and `response`")


def questions(path: Path) -> Splits:
    splits: Splits = {}
    for split, example in narrativeqa.examples(path):
        splits.setdefault(_split(split), []).append(example)
    return splits


def _read(path: Path, readers: Readers, formats: str) -> Splits:
    """What one file repeats of another in the same split counts once."""
    splits: Splits = {}
    for file in filter(_may_be_data, sorted(path.rglob("*"))) if path.is_dir() else [path]:
        content = read_text(file)
        known = (
            readers[start] for start in readers if re.search(f"(?m)^(?:{start})", content[:SAMPLE])
        )
        if read := next(known, None):
            found = splits.setdefault(_split(str(file.relative_to(path))), [])
            earlier = set(found)
            found += (example for example in read(content, str(file)) if example not in earlier)
    if not any(splits.values()):
        raise KGPlatformError(f"{path} holds no examples. This model reads {formats}.")
    return splits


def _may_be_data(file: Path) -> bool:
    name = plain_name(file.name)
    return file.is_file() and name.endswith(SUFFIXES) and not re.match(r"\.|readme|licen", name)


def _split(name: str) -> str:
    found = SPLIT.search(name.lower())
    return NAMES[found[1][:2]] if found else ""
