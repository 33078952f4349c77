"""Lists of different lengths, one for each query, held end to end in one tensor."""

import torch
from torch import Tensor


def spans(starts: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Every position in each range(start, start + size), beside the number of its range."""
    owners = torch.repeat_interleave(sizes)
    offsets = (starts + sizes - sizes.cumsum(0)).index_select(0, owners)
    return owners, torch.arange(len(owners), device=owners.device) + offsets


def find(keys: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Where each of `wanted` is in the sorted `keys`, and whether it is there at all."""
    positions = torch.searchsorted(keys[:-1], wanted)
    return positions, keys[positions] == wanted


def as_table(owners: Tensor, values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """[count, longest]: a row for each owner, padded with -inf; and where each row's values start.

    `owners` is sorted.
    """
    first = torch.searchsorted(owners, torch.arange(count + 1, device=owners.device))
    width = int(first.diff().max())
    shifts = torch.arange(count, device=owners.device) * width - first[:-1]
    cells = torch.arange(len(owners), device=owners.device) + shifts.index_select(0, owners)
    table = values.new_full((count * width,), -torch.inf).index_copy_(0, cells, values)
    return table.view(count, width), first[:-1]


def best(owners: Tensor, priority: Tensor, count: int, most: int) -> Tensor:
    """The positions of each owner's `most` highest priorities, owner by owner and best first."""
    table, first = as_table(owners, priority.double(), count)
    # Ties go to the earlier position, so that a choice does not depend on the rest of the batch.
    table -= 1e-13 * torch.arange(table.shape[1], device=table.device, dtype=table.dtype)
    top = table.topk(min(most, table.shape[1]))
    return (first[:, None] + top.indices)[top.values != -torch.inf]


def running_totals(owners: Tensor, sizes: Tensor) -> Tensor:
    """The cumulative sum of `sizes`, starting afresh for each of the sorted `owners`."""
    totals = sizes.cumsum(0)
    return totals - (totals - sizes)[torch.searchsorted(owners, owners)]
