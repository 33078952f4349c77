"""WebNLG's XML (Gardent et al., 2017): sets of triples, each with the texts that express it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.examples import Example, Triple

OPENING = r"\s*(?:<\?xml.*?\?>\s*)?<benchmark\b"


class Entry(NamedTuple):
    triples: tuple[Triple, ...]
    """In ids."""
    texts: tuple[str, ...]
    category: str


def entries(content: str, file: str) -> Iterator[Entry]:
    try:
        root = ElementTree.fromstring(content.strip())
    except ElementTree.ParseError as error:
        raise KGPlatformError(f"{file} is not WebNLG's XML ({error}). Fetch it again.") from error
    for entry in root.iter("entry"):
        triples = []
        for triple in entry.iter("mtriple"):
            match [" ".join(part.split()) for part in (triple.text or "").split(" | ")]:
                case [head, relation, tail] if head and relation and tail:
                    triples.append((head, relation, tail))
                case _:
                    raise KGPlatformError(
                        f"Entry {entry.get('eid')} of {file} has the triple {triple.text!r}. Write "
                        "it as subject | relation | object."
                    )
        english = (lex for lex in entry.iter("lex") if lex.get("lang", "en") in ("", "en"))
        texts = (" ".join((lex.findtext("text") or lex.text or "").split()) for lex in english)
        if triples:
            yield Entry(tuple(triples), tuple(filter(None, texts)), entry.get("category", ""))


def name(id: str) -> str:
    return " ".join(id.strip('"').replace("_", " ").split()) or id


def examples(content: str, file: str) -> Iterator[Example]:
    """An entry has no title, so it takes the name of the entity that its facts start from."""
    for triples, texts, category in entries(content, file):
        facts = tuple((name(head), relation, name(tail)) for head, relation, tail in triples)
        heads, tails = Counter(fact[0] for fact in facts), {fact[2] for fact in facts}
        title = next((head for head, _ in heads.most_common() if head not in tails), facts[0][0])
        yield Example(title, texts, facts, category=category)
