"""The optimiser that the networks share."""

import torch
from torch import nn


class Adam:
    """Its rate lives on the device, so that a recorded CUDA graph sees it change."""

    WARM_UP = 20  # steps, until its estimate of the gradients' size can be trusted

    def __init__(self, model: nn.Module, learning_rate: float) -> None:
        device = next(model.parameters()).device
        self._full_rate, self._steps = learning_rate, 0
        self._rate = torch.zeros((), device=device)
        self._adam = torch.optim.Adam(
            model.parameters(),
            lr=self._rate,
            betas=(0.9, 0.99),
            fused=True,
            capturable=device.type == "cuda",
        )

    def prepare(self, rate: float) -> None:
        """Make the next step `rate` times as long as a full one."""
        self._steps += 1
        self._rate.fill_(rate * self._full_rate * min(self._steps / self.WARM_UP, 1))

    def step(self) -> None:
        self._adam.step()
        self._adam.zero_grad()
