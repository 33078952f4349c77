"""DBP15K and its kin: two graphs in one folder, written in numbers that stand for URIs.

The numbers give the matches away, so none is kept. An entity's id is its URI.
"""

import re
from urllib.parse import unquote

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.arrays import from_rows, map_distinct, with_columns
from kgplatform.loaders.contents import Relation
from kgplatform.loaders.formats import delimited, tables
from kgplatform.loaders.formats.benchmark import DETAILS
from kgplatform.loaders.formats.columns import TRIPLE, Layout
from kgplatform.loaders.ledger import Ledger
from kgplatform.loaders.source import File, opened, plain_name
from kgplatform.loaders.spool import Spool

LAYOUT = Layout({role: column for column, role in enumerate(TRIPLE)}, len(TRIPLE))


def recognise(files: list[File]) -> bool:
    return {"ent_ids_1", "ent_ids_2"} <= {plain_name(file.name) for file in files}


def side_of(file: File) -> int | None:
    """The graph whose facts a file holds, going by its name."""
    return {"triples_1": 1, "triples_2": 2}.get(plain_name(file.name))


def read(files: list[File], spool: Spool, side: int | None) -> None:
    facts = next((file for file in files if side and side_of(file) == side), None)
    if facts is None:
        raise KGPlatformError(
            f"{files[0].parent} holds two graphs, in triples_1 and triples_2. Load each under a "
            "name of its own, with --side 1 and with --side 2."
        )
    entities = uris(files, f"ent_ids_{side}", spool.ledger)
    relations = uris(files, f"rel_ids_{side}", spool.ledger)  # some copies have none
    ids = {"head": entities, "tail": entities} | ({"relation": relations} if relations else {})
    with opened(facts, spool.ledger) as source, spool.ledger.reading(source.name):
        for lines in source.lines():
            table = tables.to_columns(delimited.plain_rows(lines, "\t", trim=True), LAYOUT, spool)
            table = table.rename_columns(["line", *TRIPLE])
            spelt = {role: map_distinct(table[role], ids[role].get) for role in ids}
            spool.add_edges(with_columns(table, **spelt))
    spool.add_details(from_rows([(id, "name", _name(id)) for id in entities.values()], DETAILS))
    spool.relations.update({id: Relation(id, _name(id)) for id in relations.values()})


def uris(files: list[File], name: str, ledger: Ledger) -> dict[str, str]:
    """The URI of each number in the file `name`, if there is one."""
    found: dict[str, str] = {}
    for file in (file for file in files if plain_name(file.name) == name):
        with opened(file, ledger) as source, ledger.reading(source.name):
            for lines in source.lines():
                cells = delimited.plain_rows(lines, "\t", trim=True)["cells"]
                found.update(row[:2] for row in cells.to_pylist() if len(row) > 1)
    return found


def _name(uri: str) -> str:
    """All that follows the namespace, since a title such as AC/DC has slashes of its own."""
    return unquote(re.sub(r"^\w+://[^/]+/[^/]+/(?=.)", "", uri)).replace("_", " ")
