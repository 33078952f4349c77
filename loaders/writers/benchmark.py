"""The folder that PyKEEN reads: train.txt, valid.txt and test.txt, with names beside them."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import spreadsheet
from kgplatform.loaders.arrays import among, some
from kgplatform.loaders.contents import Contents
from kgplatform.loaders.formats import benchmark
from kgplatform.loaders.formats.columns import TRIPLE
from kgplatform.loaders.writers import tsv
from kgplatform.loaders.writers.common import GUESSES, Walk

FILES = {
    ("fact", False): "train.txt",
    ("valid", False): "valid.txt",
    ("test", False): "test.txt",
    ("valid", True): "valid_negatives.txt",
    ("test", True): "test_negatives.txt",
}
FIELDS = {
    "name": "label",
    "description": "description",
    "aliases": "alternatives",
    "types": "types",
}


def write(contents: Contents, path: Path) -> list[str]:
    walk, guesses = Walk(contents), 0
    path.mkdir()
    _write_entities(walk, path / "entities.json")
    named = {r.id: {"label": r.name, "description": r.description} for r in walk.relations}
    (path / "relations.json").write_text(json.dumps(named), "utf-8")
    walk.count_unconnected()
    for split in ("train", "valid", "test"):
        (path / f"{split}.txt").touch()
    for edges in walk.edges():
        guesses += len(edges.filter(among(edges["status"], GUESSES)))
        for (status, negative), name in FILES.items():
            chosen = pc.and_(
                pc.equal(edges["status"], status), pc.equal(edges["negative"], negative)
            )
            if len(rows := edges.filter(chosen)):
                walk.count_details(rows)
                with (path / name).open("ab") as file:
                    file.write(_lines(rows))
    if not guesses:
        return walk.sentences()

    def only_guesses() -> Iterator[pa.Table]:
        return (edges.filter(among(edges["status"], GUESSES)) for edges in walk.edges())

    tsv.write_edges(only_guesses, path / benchmark.GUESSES)
    return [*walk.sentences(), f"Guesses are in {benchmark.GUESSES}, apart from the splits."]


def _lines(edges: pa.Table) -> bytes:
    for name in TRIPLE:
        if some(broken := pc.match_substring_regex(edges[name], r"[\t\r\n]")):
            raise KGPlatformError(
                f"The id {edges[name].filter(broken)[0].as_py()!r} holds a tab or a line break, "
                "which a benchmark's files cannot. Export to TSV or Parquet."
            )
    return spreadsheet.joined([edges[name] for name in TRIPLE])


def _write_entities(walk: Walk, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        separator = ""
        file.write("{")
        for batch in walk.entities():
            for id, properties in zip(batch.ids, batch.properties, strict=True):
                walk.left_out["entities' attributes"] += len(properties.keys() - FIELDS.keys())
                entry = {
                    FIELDS[key]: values[0] if key in ("name", "description") else values
                    for key, values in properties.items()
                    if key in FIELDS and values
                }
                if entry:
                    file.write(f"{separator}\n{json.dumps(id)}: {json.dumps(entry)}")
                    separator = ","
        file.write("\n}\n")
