"""The multi-hop pointer-generator (Bauer et al., 2018): answers about a passage.

Each of k reasoning cells rereads the passage in the light of the question, by bidirectional
attention, and then lets each word take what it needs from the commonsense paths:

    c = [u; q; u * q; q_c * q]        z = sigmoid(W [c; p])        c <- z * c + (1 - z) * p

Self-attention follows, and the decoder writes a word or copies one from the passage. Unlike in
the paper, there is no ELMo; each word is told how near the question's words are, which a few
thousand examples are too few to teach; and the RNNs read a passage in windows, side by side.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kgplatform.generation import metrics, overlap, words
from kgplatform.generation.cases import Case
from kgplatform.generation.decoder import Source
from kgplatform.generation.layers import NEVER, BiRNN, Memory, softmax
from kgplatform.generation.pretrained import DIM
from kgplatform.generation.vocabulary import PAD, UNKNOWN, Loans, Vocabulary
from kgplatform.generation.writer import Batch, Input, Recipe, Shape, Writer
from kgplatform.learning.runs import Arrays

WINDOW = 120  # words; the small model reads only one, of the sentences nearest the question
QUESTION_WORDS = 60
MOST_PATHS, HOPS = 64, 4
NEARBY = (5, 15, 41)  # words
HINTS = 3 + len(NEARBY)


class Similarity(nn.Module):
    """S[i, j] = w . [a_i; b_j; a_i * b_j]"""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.left, self.right = nn.Linear(dim, 1), nn.Linear(dim, 1)
        self.product = nn.Parameter(torch.full((dim,), dim**-0.5))

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        scores: Tensor = self.left(a) + self.right(b).mT + (a * self.product) @ b.mT
        return scores


class WindowedRNN(BiRNN):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        batch, length = mask.shape
        states = nn.functional.pad(states, (0, 0, 0, -length % WINDOW))
        mask = nn.functional.pad(mask, (0, -length % WINDOW))
        read = super().forward(states.reshape(-1, WINDOW, states.shape[-1]), mask.view(-1, WINDOW))
        return read.view(batch, -1, read.shape[-1])[:, :length]


class Commonsense(nn.Module):
    """The necessary and optional information cell: gated attention over the paths."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Linear(dim, dim), nn.ReLU())
        self.similarity, self.gate = Similarity(dim), nn.Linear(2 * dim, dim)
        nn.init.constant_(self.gate.bias, 2.0)  # It starts by keeping most of the passage.

    def forward(self, passage: Tensor, paths: Memory) -> Tensor:
        projected = self.project(paths.states)
        taken = softmax(self.similarity(passage, projected), paths.mask[:, None]) @ projected
        return torch.lerp(taken, passage, self.gate(torch.cat([passage, taken], -1)).sigmoid())


class ReasoningCell(nn.Module):
    def __init__(self, dim: int, dropout: float, knowledge: bool) -> None:
        super().__init__()
        self.passage, self.question = WindowedRNN(dim, dim), BiRNN(dim, dim)
        self.similarity, self.dropout = Similarity(dim), nn.Dropout(dropout)
        self.merge, self.norm = nn.Linear(4 * dim, dim), nn.LayerNorm(dim)
        self.commonsense = Commonsense(dim) if knowledge else None

    def forward(self, passage: Memory, question: Memory, paths: Memory) -> Memory:
        u, v = self.passage(self.dropout(passage.states), passage.mask), self.question(*question)
        scores = self.similarity(u, v).masked_fill(~question.mask[:, None], NEVER)
        q = scores.softmax(-1) @ v  # [batch, passage, dim]
        q_c = softmax(scores.amax(-1), passage.mask)[:, None] @ u  # [batch, 1, dim]
        c = self.merge(torch.cat([u, q, u * q, q_c * q], -1))
        if self.commonsense:
            c = self.commonsense(c, paths)
        return Memory(self.norm(passage.states + c), passage.mask)


class SelfAttention(nn.Module):
    def __init__(self, dim: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(dim, dim), nn.ReLU())
        self.before, self.after = WindowedRNN(dim, dim), WindowedRNN(3 * dim, dim)
        self.similarity, self.norm = Similarity(dim), nn.LayerNorm(dim)

    def forward(self, passage: Memory) -> Memory:
        states, mask = passage
        c = self.before(self.project(states), mask)
        found = softmax(self.similarity(c, c), mask[:, None]) @ c
        return Memory(
            self.norm(states + self.after(torch.cat([found, c, found * c], -1), mask)), mask
        )


class MHPGM(Writer):
    small = Recipe(
        dim=64, layers=3, dropout=0.15, learning_rate=3e-3, batch_size=32, epochs=4, beam=3
    )
    large = Recipe(
        dim=128, layers=3, dropout=0.2, learning_rate=2e-3, batch_size=32, epochs=6, beam=3
    )
    pretrained: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        dim, dropout = self.recipe.dim, self.recipe.dropout
        self.kinds = {kind: number for number, kind in enumerate(shape.lists["kinds"], UNKNOWN + 1)}
        self.register_buffer("pretrained", torch.zeros(len(self.vocabulary), DIM).half())
        self.words, self.hints = nn.Linear(DIM, dim), nn.Linear(HINTS, dim)
        self.relations = nn.Embedding(UNKNOWN + 1 + len(self.kinds), dim, padding_idx=PAD)
        self.path = nn.Linear((2 * HOPS + 1) * dim, dim)
        self.question = BiRNN(dim, dim)
        self.cells = nn.ModuleList(
            ReasoningCell(dim, dropout, shape.knowledge) for _ in range(shape.layers)
        )
        self.self_attention = SelfAttention(dim, dropout)
        nn.init.normal_(self.hints.weight)

    @classmethod
    def survey(
        cls, cases: Sequence[Case], pretrained: Sequence[str]
    ) -> tuple[Vocabulary, dict[str, list[str]]]:
        """It speaks only words that answer about several passages, and so has to copy names."""
        answers: dict[str, list[str]] = {}
        for example, *_ in cases:
            found = answers.setdefault(example.passage, [])
            found += (word for text in example.texts for word in [".", *words.split(text)])
        fewest = min(2 + len(answers) // 40, 4)
        kinds = {link.kind for case in cases for _, links in case.paths for link in links}
        return Vocabulary.of(answers.values(), fewest, 8000, pretrained), {"kinds": sorted(kinds)}

    def prepare(self, case: Case) -> Input:
        text = overlap.words_of(case.example.passage)
        found = overlap.matches(case.example.passage, case.example.prompt)
        kept = np.arange(len(text)) if self.shape.large else overlap.excerpt(text, found, WINDOW)
        read, loans = [text[place] for place in kept], Loans(self.vocabulary)
        passage, copies = self.vocabulary.read(read), np.array([loans.lend(word) for word in read])
        question = self.vocabulary.read(words.split(case.example.prompt)[:QUESTION_WORDS])
        hints = np.stack(
            [
                [word[0].isupper() for word in read],
                np.isin(passage, question[question != UNKNOWN]),
                found[:, kept].any(0),
                *(
                    overlap.rarity(found) @ overlap.nearby(found, width)[:, kept]
                    for width in NEARBY
                ),
            ],
            axis=1,
            dtype=np.float32,
        )

        paths = case.paths[:MOST_PATHS]
        concepts = np.zeros((max(len(paths), 1), HOPS + 1), np.int64)
        kinds = np.zeros((len(concepts), HOPS), np.int64)
        for row, (start, links) in enumerate(paths):
            names = [start, *(link.other for link in links)]
            heads = [name.replace("_", " ").rpartition(" ")[2] for name in names]
            concepts[row, : len(names)] = self.vocabulary.read(heads)
            kinds[row, : len(links)] = [self.kinds.get(link.kind, UNKNOWN) for link in links]
        arrays: Arrays = {
            "passage": passage,
            "hints": hints,
            "copies": copies,
            "question": question,
        }
        return Input(arrays | {"concepts": concepts, "kinds": kinds}, loans)

    def encode(self, batch: Batch) -> Source:
        states = self._embed(batch["passage"]) + self.hints(batch["hints"])
        passage = Memory(states, batch["passage"] != PAD)
        question = Memory(self._embed(batch["question"]), batch["question"] != PAD)
        steps = torch.cat([self._embed(batch["concepts"]), self.relations(batch["kinds"])], 2)
        paths = Memory(self.path(steps.flatten(2)), batch["concepts"][..., 0] != PAD)
        for cell in self.cells:
            passage = cell(passage, question, paths)
        asked = Memory(self.question(*question), question.mask)
        return Source(asked.mean(), asked, self.self_attention(passage), batch["copies"])

    def size(self, given: Input, text: Sequence[int] = ()) -> float:
        return len(given.arrays["passage"]) // WINDOW

    def judge(self, cases: Sequence[Case], texts: Sequence[str]) -> dict[str, Any]:
        """ROUGE-L and BLEU, beside those of the span that best overlaps the question."""
        answers = [list(map(_bare, case.example.texts)) for case in cases]
        spans = [overlap.best_span(case.example.passage, case.example.prompt) for case in cases]
        scores = {}
        for who, written in [("", list(map(_bare, texts))), ("span_", list(map(_bare, spans)))]:
            scores[f"{who}rouge_l"] = metrics.rouge_l(written, answers)
            scores[f"{who}bleu_1"] = metrics.bleu(written, answers, order=1)
            scores[f"{who}bleu"] = metrics.bleu(written, answers)
        return scores

    def _embed(self, tokens: Tensor) -> Tensor:
        vectors: Tensor = self.dropout(self.words(self.pretrained[tokens].float()))
        return vectors


def _bare(answer: str) -> str:
    """Split alike, and without the full stop that only some answers have."""
    return " ".join(words.split(answer)).removesuffix(" .")
