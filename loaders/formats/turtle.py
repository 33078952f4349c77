"""Turtle, RDF-star included. It is parsed in pieces, so that a bad line costs only itself."""

import re
from collections.abc import Iterator
from itertools import product

import pyoxigraph
from pyoxigraph import Quad

from kgplatform.errors import KGPlatformError
from kgplatform.loaders import limits, vocabulary
from kgplatform.loaders.formats import ntriples, rdf
from kgplatform.loaders.ledger import Ledger
from kgplatform.loaders.source import Source
from kgplatform.loaders.spool import Spool

# Whatever can hide a full stop, and then the full stop that ends a statement and its line.
TOKEN = re.compile(
    rb"""
    (?P<quotes>"{3}|'{3}) (?:\\.|.)*? (?:(?P=quotes)|\Z)
    | "(?:\\.|[^"\\\n])*" (?!\w) | '(?:\\.|[^'\\\n])*' (?!\w) | <[^<>\s]*> | \\. | (?<!\w)\#[^\n]*
    | (?P<end> \.[ \t\r]*(?:\#[^\n]*)?\n | ^(?i:prefix|base)\s[^\n]*>[ \t\r]*\n)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
GAP = pyoxigraph.NamedNode("urn:kgplatform:gap")
"""Stands in for the terms of a bad line, so that the rest of its statement can be parsed."""
MAX_REPAIRS = 20


def recognise(source: Source) -> bool:
    has_directive = re.search(r"(?im)^\s*@?(prefix\s+\S*:|base)\s*<", source.text[:20_000])
    return source.suffix in (".ttl", ".turtle") or bool(has_directive)


def read(source: Source, spool: Spool) -> None:
    loader = rdf.Loader(source, spool)
    for piece, (quads, text) in enumerate(parse(source, spool.ledger)):
        # The parser names anonymous nodes at random, and a second ingest must find the same ids.
        labels = {name.decode(): name.decode() for name in re.findall(rb"_:([0-9a-f]+)", text)}

        def label(name: str, labels: dict[str, str] = labels, piece: int = piece) -> str:
            is_random = re.fullmatch("[0-9a-f]+", name)
            return labels.setdefault(name, f"~{piece}.{len(labels)}") if is_random else name

        loader.add_quads(((None, quad) for quad in quads), label)


def parse(source: Source, ledger: Ledger) -> Iterator[tuple[list[Quad], bytes]]:
    """The triples of each piece of the file, with the piece's text."""
    parser, rest, line = _Parser(ledger), b"", 1
    for _, block in source.blocks():
        text = rest + block
        cut = max(text.rfind(end) + len(end) if end in text else 0 for end in (b".\n", b".\r\n"))
        try:
            quads = parser.parse(text[:cut])
        except SyntaxError:
            cuts = [0, *(token.end() for token in TOKEN.finditer(text) if token["end"])]
            cut, quads = cuts[-1], parser.bisect(text, cuts, line)
        yield quads, text
        rest, line = text[cut:], line + text.count(b"\n", 0, cut)
        if len(rest) > limits.LINE_BYTES:
            raise KGPlatformError(
                f"{source.name}, line {line}: a statement is longer than the limit of "
                f"{limits.LINE_BYTES >> 20} MB. Look there for an unclosed string."
            )
    try:
        yield parser.parse(rest), rest
    except SyntaxError:
        if not rest.rstrip().endswith(b"."):
            raise KGPlatformError(
                f"{source.name} looks cut short: the statement that begins at line {line} has "
                "no end. Fetch it again, or end the statement with a full stop."
            ) from None
        yield parser.repair(rest, line), rest


class _Parser:
    """Parses whole statements, and remembers the prefixes and base that they declare."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._prologue, self._base = b"", vocabulary.NO_BASE

    def parse(self, text: bytes) -> list[Quad]:
        format = pyoxigraph.RdfFormat.TURTLE
        parser = pyoxigraph.parse(self._prologue + text, format, base_iri=self._base)
        quads = list(parser)
        # All on the text's first line, which keeps the parser's line numbers true.
        self._prologue = "".join(
            f"@prefix {p}: <{i}> . " for p, i in parser.prefixes.items()
        ).encode()
        self._base = parser.base_iri or self._base
        return quads

    def bisect(self, text: bytes, cuts: list[int], line: int) -> list[Quad]:
        """Parse the statements between `cuts`, narrowing down on the bad ones."""
        piece = text[cuts[0] : cuts[-1]]
        try:
            return self.parse(piece)
        except SyntaxError:
            if len(cuts) == 2:
                return self.repair(piece, line)
        middle = len(cuts) // 2
        later = line + text.count(b"\n", cuts[0], cuts[middle])
        return self.bisect(text, cuts[: middle + 1], line) + self.bisect(text, cuts[middle:], later)

    def repair(self, statement: bytes, first: int) -> list[Quad]:
        """Reject a statement's bad lines, and parse what stands without them."""
        lines = statement.split(b"\n")
        patched, faults, quads = list(lines), {}, None
        reason = "its statement is bad"
        for _ in range(MAX_REPAIRS):
            try:
                quads = self.parse(b"\n".join(patched))
                break
            except SyntaxError as error:
                reason = ntriples.reason(error)
                index = self._patch(patched, min(error.lineno or 1, len(lines)) - 1)
                if index is None:
                    break
                faults[index] = reason
        if quads is None:
            faults = dict.fromkeys(_meaningful(lines), reason) | faults
        for index, why in faults.items():
            self._reject(first + index, why, lines[index].decode(errors="backslashreplace"))
        kept = [quad for quad in quads or () if quad.object != GAP]
        whole = [quad for quad in kept if GAP not in (quad.subject, quad.predicate)]
        for quad in kept:
            if GAP in (quad.subject, quad.predicate):
                why = "its subject or predicate is on a bad line"
                self._reject(first + min(faults, default=0), why, str(quad))
        return whole

    def _patch(self, lines: list[bytes], at: int) -> int | None:
        """Put gaps in the line to blame for an error at this index, and return its own index."""
        best, furthest = None, at
        # A line that lacks its punctuation is noticed only on the next.
        for index in [i for i in _meaningful(lines) if i <= at][:-3:-1]:
            for patch in _patches(lines[index]):
                reach = self._reach([*lines[:index], patch, *lines[index + 1 :]])
                if reach > furthest:
                    best, furthest = (index, patch), reach
                if reach == len(lines):
                    break
            if best:
                lines[best[0]] = best[1]
                return index
        return None

    def _reach(self, lines: list[bytes]) -> int:
        """How many of these lines come before the first error."""
        try:
            self.parse(b"\n".join(lines))
        except SyntaxError as error:
            return min(error.lineno or 1, len(lines)) - 1
        return len(lines)

    def _reject(self, line: int, reason: str, text: str) -> None:
        self._ledger.read += 1
        self._ledger.reject(line, reason, text.rstrip())


def _patches(line: bytes) -> Iterator[bytes]:
    """Stand-ins for a bad line, those that keep the most of its subject and predicate first."""
    words = line.split()
    marks = [words[-1][-1:]] if words[-1][-1:] in b".;," else [b";", b".", b","]
    for kept, gaps, mark in product(range(min(len(words), 3))[::-1], (1, 2, 3), marks):
        yield b" ".join([*words[:kept], *[str(GAP).encode()] * gaps, mark])


def _meaningful(lines: list[bytes]) -> list[int]:
    return [index for index, line in enumerate(lines) if line.strip()[:1] not in (b"", b"#")]
