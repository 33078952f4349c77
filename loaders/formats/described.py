"""The facts of texts that come with their graphs: WebNLG and AGENDA."""

import re
from collections.abc import Iterable

from kgplatform.loaders.arrays import from_rows
from kgplatform.loaders.examples import Triple
from kgplatform.loaders.formats import statements
from kgplatform.loaders.formats.benchmark import DETAILS
from kgplatform.loaders.formats.statements import Statement
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import Spool
from kgplatform.loaders.texts import agenda, webnlg


def is_webnlg(source: Source) -> bool:
    return bool(re.search(f"(?m)^{webnlg.OPENING}", source.text[:1000]))


def is_agenda(source: Source) -> bool:
    return source.most_lines_match(agenda.ROW) or bool(re.match(agenda.RECORDS, source.text))


def read_webnlg(source: Source, spool: Spool) -> None:
    """A literal is an entity here, since the texts name it as they do any other."""
    triples = [t for entry in webnlg.entries(source.whole(), source.name) for t in entry.triples]
    _add(triples, spool)
    ids = dict.fromkeys(id for triple in triples for id in triple[::2])
    spool.add_details(from_rows([(id, "name", webnlg.name(id)) for id in ids], DETAILS))


def read_agenda(source: Source, spool: Spool) -> None:
    _add((f for each in agenda.examples(source.whole(), source.name) for f in each.facts), spool)


def _add(triples: Iterable[Triple], spool: Spool) -> None:
    found = [Statement(None, *triple) for triple in triples]
    spool.ledger.read += len(found)
    statements.add_all(found, spool)
