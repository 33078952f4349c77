"""GraphWriter (Koncel-Kedziorski et al., 2019): text from a title and a set of facts.

The facts become an unlabelled graph. Each fact is two nodes, one for each direction, and a global
node joins all entities:

    head -> relation -> tail        tail -> reversed relation -> head        entity <-> global

A graph transformer encodes it and a BiRNN encodes the title. The decoder attends to both, and
copies a whole name in one step. Unlike in the paper, a node starts as the mean of its words, so a
relation that was never seen still has a vector.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kgplatform.generation import metrics, plain, words
from kgplatform.generation.cases import Case
from kgplatform.generation.decoder import Source
from kgplatform.generation.layers import BiRNN, Memory
from kgplatform.generation.mentions import marked
from kgplatform.generation.vocabulary import PAD, UNKNOWN, Loans, Vocabulary
from kgplatform.generation.writer import Batch, Input, Recipe, Shape, Writer
from kgplatform.learning.pyg import TransformerConv
from kgplatform.loaders.examples import Example

GLOBAL, ENTITY, TITLED, RELATION, REVERSED = range(1, 6)  # 0 is padding
HEADS = 4
NODE_WORDS = 6
FORGOTTEN = 0.2  # of the names' words in training, so that it can do without them
NAMING = 0.7  # A word that this share of its texts take from a name is itself a name.


class Block(nn.Module):
    """Attention over a node's neighbours, and then a feed-forward layer."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.attention = TransformerConv(dim, dim // HEADS, HEADS, root_weight=False)
        self.feed = nn.Sequential(nn.Linear(dim, 2 * dim), nn.PReLU(), nn.Linear(2 * dim, dim))
        self.first, self.second = nn.LayerNorm(dim), nn.LayerNorm(dim)

    def forward(self, nodes: Tensor, edge_index: Tensor) -> Tensor:
        nodes = self.first(nodes + self.attention(nodes, edge_index))
        encoded: Tensor = self.second(nodes + self.feed(nodes))
        return encoded


class GraphWriter(Writer):
    small = Recipe(
        dim=128, layers=2, dropout=0.1, learning_rate=4e-3, batch_size=48, epochs=8, beam=4
    )
    large = Recipe(
        dim=384, layers=6, dropout=0.3, learning_rate=5e-4, batch_size=48, epochs=20, beam=4
    )

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        dim = self.recipe.dim
        self.words = nn.Embedding(len(self.vocabulary), dim, padding_idx=PAD)
        self.roles = nn.Embedding(REVERSED + 1, dim)
        self.reverse = nn.Linear(dim, dim)
        self.title = BiRNN(dim, dim)
        self.blocks = nn.ModuleList(Block(dim) for _ in range(shape.layers))
        self.relations = frozenset(shape.lists["relations"])
        self._naming = np.zeros(shape.spoken, bool)
        self._naming[[self.vocabulary[word] for word in shape.lists["naming"]]] = True

    @classmethod
    def survey(
        cls, cases: Sequence[Case], pretrained: Sequence[str]
    ) -> tuple[Vocabulary, dict[str, list[str]]]:
        examples = [case.example for case in cases]
        texts = [
            [word if isinstance(word, str) else "," for word in marked(text, names_of(example))]
            for example in examples
            for text in example.texts
        ]
        relations = sorted({plain.phrase(r) for example in examples for _, r, _ in example.facts})
        names = dict.fromkeys(n for e in examples for n in (e.prompt, *names_of(e)))
        shared = Counter(word for name in names for word in words.lowered(name))
        read = [*" ".join(relations).split(), *(word for word in shared if shared[word] > 1)]
        vocabulary = Vocabulary.of(texts, min(1 + len(texts) // 500, 5), 8000, read)
        return vocabulary, {
            "relations": relations,
            "naming": _naming_words(examples, vocabulary),
            "categories": sorted({example.category for example in examples}),
        }

    def prepare(self, case: Case) -> Input:
        example, names = case.example, names_of(case.example)
        place = {name: number for number, name in enumerate(names, 1)}
        roles = [GLOBAL, *(TITLED if name == example.prompt else ENTITY for name in names)]
        labels = [[], *map(words.split, names)]
        edges = [edge for node in place.values() for edge in [(0, node), (node, 0)]]
        for head, relation, tail in example.facts:
            for role, start, end in [(RELATION, head, tail), (REVERSED, tail, head)]:
                edges += [(place[start], len(roles)), (len(roles), place[end])]
                roles.append(role)
                labels.append(plain.phrase(relation).split())
        nodes = np.zeros((len(roles), NODE_WORDS), np.int64)
        for node, label in zip(nodes, labels, strict=True):
            node[: max(len(label), 1)] = self.vocabulary.read(label[:NODE_WORDS])
        adjacent = np.eye(len(roles), dtype=bool)
        adjacent[tuple(np.array(edges, int).reshape(-1, 2).T)] = True
        copies = np.zeros(len(roles), np.int64)
        copies[1 : len(names) + 1] = self.shape.spoken + np.arange(len(names))
        title = self.vocabulary.read(words.split(example.prompt))
        given = [*title, *(self.vocabulary[word] for label in labels for word in label)]
        barred = self._naming & ~np.isin(np.arange(self.shape.spoken), given, kind="table")
        arrays = {"nodes": nodes, "roles": np.array(roles), "adjacent": adjacent, "title": title}
        return Input(arrays | {"copies": copies, "barred": barred}, Loans(self.vocabulary, names))

    def encode(self, batch: Batch) -> Source:
        present = batch["roles"] != 0  # [batch, nodes]
        roles, labels = batch["roles"][present], batch["nodes"][present]  # all graphs as one
        labels = torch.where((roles < RELATION)[:, None], self._forgetting(labels), labels)
        nodes = self.words(labels).sum(1) / (labels != PAD).sum(1, keepdim=True).sqrt()
        nodes = torch.where((roles == REVERSED)[:, None], self.reverse(nodes), nodes)
        nodes = self.dropout(nodes + self.roles(roles))

        number = present.flatten().cumsum(0).view_as(present) - 1
        graph, start, end = batch["adjacent"].nonzero().T
        edge_index = torch.stack([number[graph, start], number[graph, end]])
        for block in self.blocks:
            nodes = block(nodes, edge_index)
        states = nodes[number] * present[..., None]

        in_title = batch["title"] != PAD
        title = Memory(self.title(self.words(self._forgetting(batch["title"])), in_title), in_title)
        return Source(
            states[:, 0], title, Memory(states, present), batch["copies"], batch["barred"]
        )

    def target(self, text: str, case: Case, given: Input) -> list[int]:
        return [
            given.loans.find(word) if isinstance(word, str) else self.shape.spoken + word
            for word in marked(text, names_of(case.example))
        ]

    def choose(self, beam: list[list[int]], given: Input) -> list[int]:
        """The likeliest of the texts that name the most entities."""
        return max(beam, key=lambda text: len({t for t in text if t >= self.shape.spoken}))

    def judge(self, cases: Sequence[Case], texts: Sequence[str]) -> dict[str, Any]:
        """BLEU, beside that of plain sentences, and apart for the categories that it has seen."""
        parts = {"": list(range(len(cases)))}
        for row, case in enumerate(cases):
            if category := case.example.category:
                is_seen = category in self.shape.lists["categories"]
                parts.setdefault("_seen" if is_seen else "_unseen", []).append(row)
        baseline = [plain.sentences(case.example.facts) for case in cases]
        return {
            f"{who}bleu{part}": metrics.bleu(
                [written[row] for row in rows], [cases[row].example.texts for row in rows]
            )
            for who, written in [("", texts), ("plain_", baseline)]
            for part, rows in parts.items()
        }

    def _forgetting(self, tokens: Tensor) -> Tensor:
        if not self.training:
            return tokens
        lost = torch.rand(tokens.shape, device=tokens.device) < FORGOTTEN
        return tokens.masked_fill(lost & (tokens != PAD), UNKNOWN)


def names_of(example: Example) -> tuple[str, ...]:
    ends = (name for head, _, tail in example.facts for name in (head, tail))
    return tuple(dict.fromkeys([*ends, *example.entities]))


def _naming_words(examples: Sequence[Example], vocabulary: Vocabulary) -> list[str]:
    """The spoken words that could name an entity. Only facts that hold one let it be written."""
    used, taken = Counter[str](), Counter[str]()
    for example in examples:
        in_names = set(words.lowered(" ".join(names_of(example))))
        for text in example.texts:
            used.update(found := set(words.lowered(text)))
            taken.update(found & in_names)
    return [
        word
        for word in vocabulary.spellings[: vocabulary.spoken]
        if word.isalnum() or word[0].isdigit()
        if (key := word.lower()) not in words.FUNCTION_WORDS - {"us"}
        if not word.islower() or not word.isalpha() or taken[key] > NAMING * used[key]
    ]
