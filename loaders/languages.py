"""Which languages' text to keep, and which to prefer."""

from collections.abc import Sequence

FALLBACK = 1000
"""Text of this rank or worse is kept only where its entity has none better under the same key."""

# YAGO 2 and 3 write ISO 639-2 codes. A language that is missing here is chosen by that code.
_PAIRS = """ara:ar bul:bg cat:ca ces:cs cze:cs dan:da deu:de dut:nl ell:el eng:en fas:fa fin:fi
fra:fr fre:fr ger:de heb:he hin:hi hun:hu ind:id ita:it jpn:ja kor:ko nld:nl nor:no per:fa pol:pl
por:pt ron:ro rum:ro rus:ru spa:es swe:sv tha:th tur:tr ukr:uk vie:vi zho:zh"""
TWO_LETTERS = {pair[:3]: pair[4:] for pair in _PAIRS.split()}


def normalise(tag: str) -> str:
    return TWO_LETTERS.get(tag.lower(), tag.lower())


class Languages:
    def __init__(self, chosen: Sequence[str]) -> None:
        tags = [normalise(tag.strip()) for text in chosen for tag in text.split(",")]
        self.everything = "all" in tags
        self.preferred = [tag for tag in tags if tag != "all"] or ["en"]
        self.restricted = bool(tags) and not self.everything

    def rank(self, tag: str) -> int | None:
        """How good a name in this language is, lower being better; None if it is not wanted."""
        tag = normalise(tag)
        if tag in self.preferred:
            return self.preferred.index(tag)
        if not tag:
            return len(self.preferred)
        if self.everything:
            return len(self.preferred) + 1 + (tag != "mul")
        if tag == "mul":
            return FALLBACK
        if tag.partition("-")[0] in self.preferred:
            return FALLBACK + 1
        return None if self.restricted else FALLBACK + 2

    def allows(self, tag: str) -> bool:
        return self.rank(tag) is not None

    def allows_in_wikidata(self, tag: str) -> bool:
        """Wikidata names things in hundreds of languages, so `mul` is its only fallback."""
        return self.everything or tag in ("", "mul") or tag in self.preferred
