"""Reductions over the rows of a tensor that share an owner."""

import torch
from torch import Tensor


def total(values: Tensor, owners: Tensor, count: int) -> Tensor:
    """[count, ...]"""
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, owners, values)


def peak(values: Tensor, owners: Tensor, count: int) -> Tensor:
    """[count]: each owner's greatest value."""
    return values.new_zeros(count).scatter_reduce_(0, owners, values, "amax", include_self=False)


def log_softmax(logits: Tensor, owners: Tensor, count: int) -> Tensor:
    shifted = logits - rows(peak(logits.detach(), owners, count), owners)
    return shifted - rows(total(shifted.exp(), owners, count), owners).log()


def relative(weights: Tensor, owners: Tensor, count: int) -> Tensor:
    """Weights scaled so that each owner's greatest is 1, however thinly they were spread."""
    return weights / rows(peak(weights, owners, count), owners).clamp(min=1e-12)


def rows(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, with a far quicker gradient on a CPU."""
    return table.index_select(0, index)


def touched(count: int, *indices: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct values of `indices`, and the position among them of each number to `count`."""
    present = torch.zeros(count, dtype=torch.bool, device=indices[0].device)
    present[torch.cat(indices)] = True
    return present.nonzero()[:, 0], present.cumsum(0) - 1
