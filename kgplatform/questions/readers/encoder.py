"""The question encoder that all readers share, and relations as vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from kgplatform.learning import text

TOPIC = "X"
CACHED = 50_000  # patterns, at about 20 kB each


def locate(question: str, mention: str) -> tuple[int, int] | None:
    """Where a mention stands in a question: as whole words, and in its own case if it can."""
    for whole, part in [(question, mention), (question.lower(), mention.lower())]:
        start = whole.find(part) if part and len(whole) == len(question) else -1
        while start >= 0:
            stop = start + len(part)
            if not (whole[start - 1 : start].isalnum() or whole[stop : stop + 1].isalnum()):
                return start, stop
            start = whole.find(part, start + 1)
    return None


def pattern(question: str, mentions: Sequence[str]) -> str:
    """A question with its topics masked, which it shares with all that ask the same of others."""
    for mention in mentions:
        if span := locate(question, mention):
            question = question[: span[0]] + TOPIC + question[span[1] :]
    return " ".join(question.rstrip("?. ").split())


class Tokens:
    """The token states of a frozen sentence model. A pattern is encoded once."""

    def __init__(self, encoder: str) -> None:
        self._encoder = encoder
        self._states: dict[str, Tensor] = {}

    def __call__(self, patterns: Sequence[str]) -> list[Tensor]:
        if len(self._states) > CACHED:
            self._states.clear()
        if new := [pattern for pattern in patterns if pattern not in self._states]:
            states = text.load(self._encoder).encode(
                new, output_value="token_embeddings", show_progress_bar=False
            )
            self._states |= zip(new, (state.float().cpu() for state in states), strict=True)
        return [self._states[pattern] for pattern in patterns]


class Encoded(NamedTuple):
    summary: Tensor  # [questions, dim]
    instructions: Tensor  # [questions, hops, dim]


class QuestionEncoder(nn.Module):
    """Token states, a recurrent layer over them, and NSM's instruction module (He et al., 2021).

    Each instruction attends to the words in the light of the one before, so that the k-th comes to
    mean the question's k-th hop.
    """

    def __init__(self, encoder: str, width: int, dim: int, hops: int) -> None:
        super().__init__()
        self.tokens = Tokens(encoder)
        self.project = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, dim), nn.LayerNorm(dim))
        self.recurrent = nn.GRU(dim, dim // 2, batch_first=True, bidirectional=True)
        self.queries = nn.ModuleList(nn.Linear(2 * dim, dim) for _ in range(hops))

    def forward(self, patterns: Sequence[str]) -> Encoded:
        places = {pattern: place for place, pattern in enumerate(dict.fromkeys(patterns))}
        states, device = self.tokens(list(places)), next(self.parameters()).device
        words = self.project(pad_sequence(states, batch_first=True).to(device))
        lengths = torch.tensor([len(state) for state in states])
        words = words + over_words(self.recurrent, words, lengths)  # [patterns, tokens, dim]
        is_word = (torch.arange(words.shape[1]) < lengths[:, None]).to(device)
        summary = (words * is_word[..., None]).sum(1) / is_word.sum(1, keepdim=True)

        instructions = [torch.zeros_like(summary)]
        for query in self.queries:
            wanted = query(torch.cat([instructions[-1], summary], dim=1))
            attention = (words @ wanted[..., None])[..., 0] / words.shape[2] ** 0.5
            attention = attention.masked_fill(~is_word, -torch.inf).softmax(dim=1)
            instructions.append(wanted + (attention[:, None] @ words)[:, 0])
        index = torch.tensor([places[pattern] for pattern in patterns], device=device)
        return Encoded(summary[index], torch.stack(instructions[1:], dim=1)[index])


def over_words(recurrent: nn.GRU, words: Tensor, lengths: Tensor) -> Tensor:
    """A recurrent layer's states for padded `words`. The padding never reaches a word's state."""
    packed = nn.utils.rnn.pack_padded_sequence(words, lengths, True, enforce_sorted=False)
    return nn.utils.rnn.pad_packed_sequence(recurrent(packed)[0], batch_first=True)[0]


class StepEncoder(nn.Module):
    """A vector for each relation in each direction: from its name, plus one of its own.

    One more, the last, stands for staying in place.
    """

    names: Tensor  # [relations, width], from the sentence model

    def __init__(self, relations: int, width: int, dim: int) -> None:
        super().__init__()
        self.register_buffer("names", torch.zeros(relations, width))
        self.project = nn.Linear(width, 2 * dim, bias=False)
        self.own = nn.Parameter(torch.randn(2 * relations + 1, dim) / dim**0.5)

    def forward(self) -> Tensor:
        """[2 * relations + 1, dim]"""
        named = self.project(self.names).view(-1, self.own.shape[1])
        return self.own + nn.functional.pad(named, (0, 0, 0, 1))
