"""ConceptNet's `assertions.csv`, which is tab-separated whatever its name says."""

from collections.abc import Iterator

import msgspec

from kgplatform.loaders import literals
from kgplatform.loaders.formats import statements
from kgplatform.loaders.formats.statements import Statement
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import Spool


class Assertion(msgspec.Struct):
    weight: float | None = None


_assertion = msgspec.json.Decoder(Assertion).decode


def recognise(source: Source) -> bool:
    return source.most_lines_match(r"/a/\[.*\t/r/")


def read(source: Source, spool: Spool) -> None:
    ledger, languages = spool.ledger, spool.languages

    def parse(line: int, text: str) -> Iterator[Statement]:
        cells = text.split("\t")
        if len(cells) != 5:
            raise ValueError(f"expected 5 columns, found {len(cells)}")
        _, relation, head, tail, details = cells
        try:
            weight = _assertion(details).weight
        except msgspec.DecodeError as error:
            raise ValueError(f"the last column is not the expected JSON ({error})") from error
        tags = (term.split("/")[2] for term in (head, tail) if term.startswith("/c/"))
        if languages.restricted and not all(map(languages.allows, tags)):
            ledger.read += 1
            ledger.skip(1)
            return
        kind = literals.TEXT if relation == "/r/ExternalURL" else literals.ENTITY
        yield Statement(line, head, relation.removeprefix("/r/"), tail, kind, weight=weight)

    statements.read_lines(source, spool, parse)
    spool.finishers[_name_terms] = 2


def _name_terms(spool: Spool) -> None:
    """A term's id holds its language, its text and perhaps its part of speech: /c/en/test/n."""
    spool.db.execute("""
        INSERT INTO literals BY NAME
        SELECT head, relation, value, false AS counted FROM (
            SELECT head, unnest(['language', 'name', 'part_of_speech']) AS relation,
                unnest(replace(head, '_', ' ').split('/')[3:5]) AS value
            FROM (
                SELECT head FROM edges UNION SELECT tail FROM edges UNION SELECT head FROM literals
            )
            WHERE head LIKE '/c/%'
        ) WHERE value <> ''
    """)
