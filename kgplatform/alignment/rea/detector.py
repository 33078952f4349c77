"""Telling right pairs from wrong ones, by a game between two small networks.

The generator spoils a trusted pair by choosing a replacement for one of its entities. A choice has
no gradient, so it learns by policy gradient, with the discriminator's belief as its reward.
"""

import torch
from torch import Tensor, nn
from torch.distributions import Categorical
from torch.nn.functional import softplus

from kgplatform.learning.descent import Adam

CHOICES = 8
WIDTH = 16
CURIOSITY = 0.05  # the reward for entropy, which keeps the generator's noise varied
LEARNING_RATE = 0.02


class Detector(nn.Module):
    def __init__(self, vectors: Tensor, offset: int) -> None:
        """`vectors` are [entities, layers, dim], and the right graph's begin at `offset`."""
        super().__init__()
        self.vectors, self.offset = vectors, offset
        self.generator, self.discriminator = (
            nn.Sequential(nn.Linear(vectors.shape[1], WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1))
            for _ in range(2)
        )

    def closeness(self, pairs: Tensor) -> Tensor:
        """[..., 2] pairs as [..., layers], which is all that either network sees of them."""
        return 8 * (self.vectors[pairs[..., 0]] * self.vectors[pairs[..., 1]]).sum(dim=-1)

    def spoil(self, pairs: Tensor) -> Tensor:
        """[pairs, choices, 2]: each pair with one end replaced by a random entity of its graph."""
        spoilt = pairs[:, None].repeat(1, CHOICES, 1)
        spoilt[:, 0::2, 0].random_(0, self.offset)
        spoilt[:, 1::2, 1].random_(self.offset, len(self.vectors))
        return spoilt

    @torch.no_grad()
    def trust(self, pairs: Tensor) -> Tensor:
        return torch.sigmoid(self.discriminator(self.closeness(pairs))[:, 0])


class Game:
    """Its examples are trusted pairs that the encoder did not learn from, like those to judge."""

    def __init__(self, model: Detector) -> None:
        self.model = model
        self._adam = Adam(model, LEARNING_RATE)

    def step(self, batch: Tensor, rate: float) -> Tensor:
        self._adam.prepare(rate)
        model = self.model
        choices = model.closeness(model.spoil(batch))  # [batch, choices, layers]
        policy = Categorical(logits=model.generator(choices)[..., 0], validate_args=False)
        chosen = policy.sample()
        fake = model.discriminator(choices[torch.arange(len(batch)), chosen])[:, 0]
        real = model.discriminator(model.closeness(batch))[:, 0]
        judging = (softplus(-real) + softplus(fake)).mean()
        reward = fake.detach().sigmoid()
        fooling = (reward - reward.mean()) * policy.log_prob(chosen) + CURIOSITY * policy.entropy()
        (judging - fooling.mean()).backward()
        self._adam.step()
        return judging.detach()
