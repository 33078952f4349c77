"""Padded sequences, and the layers that read them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

NEVER = -1e9  # a score that softmax ignores, and that leaves an empty row finite


class Memory(NamedTuple):
    states: Tensor  # [batch, places, dim]
    mask: Tensor  # [batch, places], false at padding

    def mean(self) -> Tensor:
        return average(self.mask[:, None], self.states)[:, 0]


def padded(arrays: Sequence[NDArray[Any]], device: torch.device) -> Tensor:
    """Stack arrays, filling every axis out with zeros."""
    shape = np.max([array.shape for array in arrays], axis=0)
    stack = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for row, array in enumerate(arrays):
        stack[row][tuple(map(slice, array.shape))] = array
    return torch.from_numpy(stack).to(device)


def average(chosen: Tensor, states: Tensor) -> Tensor:
    """For each row of the mask [..., rows, places], the mean of its states, or zero."""
    chosen = chosen.to(states.dtype)
    return chosen / chosen.sum(-1, keepdim=True).clamp(min=1) @ states


def softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis. A row with nothing to choose from is all zeros."""
    return scores.masked_fill(~mask, NEVER).softmax(-1) * mask


class BiRNN(nn.Module):
    """A bidirectional LSTM that padding does not reach, without the slow packed sequences."""

    def __init__(self, inputs: int, dim: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, dim // 2, batch_first=True)
        self.leftward = nn.LSTM(inputs, dim // 2, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)[..., None]
        leftward = self.leftward(states.gather(1, mirror.expand_as(states)))[0]
        leftward = leftward.gather(1, mirror.expand_as(leftward))
        return torch.cat([self.rightward(states)[0], leftward], -1)


class Attention(nn.Module):
    """Several heads. The states are their own keys and values, so a search projects none twice."""

    def __init__(self, dim: int, heads: int = 4) -> None:
        super().__init__()
        self.query, self.heads = nn.Linear(dim, dim), heads

    def forward(self, queries: Tensor, memory: Memory) -> Tensor:
        asked, states = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # [batch, heads, places, dim]
            for part in (self.query(queries), memory.states)
        )
        mask = memory.mask[:, None, None]
        found = functional.scaled_dot_product_attention(asked, states, states, mask)
        return found.transpose(1, 2).flatten(2)
