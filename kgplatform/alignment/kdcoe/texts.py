"""An attentive GRU that reads an entity's name and description, in any language.

Its input is a multilingual model's token embeddings, which stay fixed. It learns to tell each
entity's match from the others in its batch.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from kgplatform.alignment.problem import Problem
from kgplatform.alignment.similarity import Dense
from kgplatform.learning import text
from kgplatform.learning.descent import Adam

LONGEST = 36  # tokens, as in the paper
HIDDEN = 64
SHARPNESS = 20.0
LEARNING_RATE = 0.005
READ_AT_ONCE = 1024


class Reader(nn.Module):
    """The right graph's entities are numbered after the left's."""

    tokens: Tensor  # [entities, length], with 0 for padding
    words: Tensor

    def __init__(self, problem: Problem, encoder: str) -> None:
        super().__init__()
        self.offset = len(problem.left)
        texts = [
            " ".join(parts).strip()
            for side in (problem.left, problem.right)
            for parts in zip(side.names, side.descriptions, strict=True)
        ]
        tokens, words = token_vectors(texts, encoder)
        self.register_buffer("tokens", tokens, persistent=False)
        self.register_buffer("words", words, persistent=False)
        dim = words.shape[1]
        self.gru = nn.GRU(dim, HIDDEN, batch_first=True)
        self.attention = nn.Linear(HIDDEN, 1)
        # The GRU starts by adding nothing, so that what the embeddings know is not lost.
        self.output = nn.Linear(HIDDEN, dim)
        for weight in (*self.output.parameters(), *self.attention.parameters()):
            nn.init.zeros_(weight)

    def forward(self, entities: Tensor) -> Tensor:
        """[entities, dim], of length 1, or 0 for an entity that has no text."""
        tokens = self.tokens[entities]
        is_word = tokens[:, : max(int(tokens.count_nonzero(dim=1).max()), 1), None] > 0
        words = self.words[tokens[:, : is_word.shape[1]]]  # [entities, length, dim]
        states, _ = self.gru(words)
        weights = self.attention(states).masked_fill(~is_word, -1e4).softmax(dim=1) * is_word
        read = (weights.mT @ words + self.output(weights.mT @ states))[:, 0]
        return normalize(read * is_word[:, 0])

    @torch.no_grad()
    def view(self) -> Dense:
        order = self.tokens.count_nonzero(dim=1).argsort()  # so that little is padding
        read = torch.cat([self(part) for part in order.split(READ_AT_ONCE)])
        vectors = read[order.argsort()].cpu().numpy()
        return Dense(vectors[: self.offset], vectors[self.offset :])


class TextLearner:
    """Its examples are matched pairs."""

    def __init__(self, model: Reader) -> None:
        self.model = model
        self._adam = Adam(model, LEARNING_RATE)

    def step(self, batch: Tensor, rate: float) -> Tensor:
        self._adam.prepare(rate)
        scores = SHARPNESS * self.model(batch[:, 0]) @ self.model(batch[:, 1] + self.model.offset).T
        own = torch.arange(len(batch), device=batch.device)
        loss = cross_entropy(scores, own) + cross_entropy(scores.T, own)
        loss.backward()
        self._adam.step()
        return loss.detach()


def token_vectors(texts: list[str], encoder: str) -> tuple[Tensor, Tensor]:
    """Each text's tokens as rows of a table, and that table. Row 0 is padding."""
    model = text.load(encoder)
    cut = model.tokenizer(texts, add_special_tokens=False, truncation=True, max_length=LONGEST)
    lengths = np.array([len(own) for own in cut["input_ids"]])
    used, rows = np.unique(np.concatenate(cut["input_ids"]).astype(int), return_inverse=True)
    tokens = np.zeros((len(texts), max(lengths.max(), 1)), np.int64)
    tokens[np.arange(tokens.shape[1]) < lengths[:, None]] = rows + 1
    table = model[0].auto_model.get_input_embeddings().weight.detach().cpu()[used]
    table = (table - table.mean(dim=0)) / table.std()
    return torch.from_numpy(tokens), torch.cat([torch.zeros_like(table[:1]), table])
