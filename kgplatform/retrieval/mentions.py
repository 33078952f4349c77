"""Find the entities that a sentence names."""

import re
from collections import defaultdict

from kgplatform.loaders.corpus import Sentence
from kgplatform.store import entities
from kgplatform.store.graph import StoredGraph

TOKEN = re.compile(r"[^\W_]+[+#]*|[^\w\s]")  # C++ and C# are not C


class Gazetteer:
    """Matches names and aliases as whole words, the longest first.

    Case does not matter, except in a name of one capitalised word: `It` is a film, and `it` is not.
    """

    def __init__(self, graph: StoredGraph) -> None:
        self._nodes: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._by_id: dict[str, int] = {}
        for chunk in entities.chunks(entities.all_nodes(graph)):
            found = entities.describe(graph, chunk, whole=True)
            self._by_id |= zip(found.ids, found.nodes, strict=True)
            for node, name, properties in zip(
                found.nodes, found.names, found.properties, strict=True
            ):
                aliases = properties.get("aliases", [])
                for text in [name, *(aliases if isinstance(aliases, list) else [aliases])]:
                    words = tuple(TOKEN.findall(str(text)))
                    if any(word[0].isalnum() for word in words):
                        self._nodes[words if len(words) == 1 else _folded(words)].add(node)
        self._longest: dict[str, int] = defaultdict(int)
        for words in self._nodes:
            self._longest[words[0].casefold()] = max(self._longest[words[0].casefold()], len(words))

    def mentioned(self, sentence: Sentence) -> set[int]:
        """What it names, and what its document's title is, which it may only call `it` or `she`."""
        title = self._by_id.get(sentence.title)
        found = set(self._named(tuple(TOKEN.findall(sentence.title))) if title is None else [title])
        words, start = tuple(TOKEN.findall(sentence.text)), 0
        while start < len(words):
            longest = self._longest.get(words[start].casefold(), 0)
            for stop in range(min(start + longest, len(words)), start, -1):
                if nodes := self._named(words[start:stop]):
                    found |= nodes
                    start = stop - 1
                    break
            start += 1
        return found

    def _named(self, words: tuple[str, ...]) -> set[int]:
        return self._nodes.get(words) or self._nodes.get(_folded(words)) or set()


def _folded(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(str.casefold, words))
