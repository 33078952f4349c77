"""Default settings. They follow from a graph's statistics, never the clock, so a seed repeats."""

from dataclasses import replace

import numpy as np
import torch

from kgplatform.links.learner import Recipe
from kgplatform.links.models.base import Distance, Scoring
from kgplatform.store.snapshot import Integers

FACTS_SHOWN = 2_000_000  # in all epochs together: under a minute on two cores


def choose_recipe(scoring: Scoring, facts: Integers, device: torch.device) -> Recipe:
    num_nodes = len(np.unique(facts[:, ::2]))
    mean_degree = 2 * len(facts) / num_nodes
    if mean_degree < 8:  # An entity has few facts, and is easily learned by heart.
        most_epochs, penalty, leniency = 10, 0.1, 3.0
    elif mean_degree > num_nodes / 200:  # Known answers crowd the negatives, and restrain them.
        most_epochs, penalty, leniency = 18, 0.02, 1.0
    else:
        most_epochs, penalty, leniency = 20, 0.06, 3.0
    recipe = Recipe(
        dim=256 if mean_degree >= 8 and len(facts) > 20_000 else 128,
        epochs=round(float(np.clip(FACTS_SHOWN / len(facts), 3, most_epochs)), 1),
        batch_size=int(np.clip(len(facts) // 8, 32, 512)),
        negatives=256,
        learning_rate=0.25,
        penalty=penalty,
        leniency=leniency,
        relation_weight=0.0,
    )
    if device.type != "cuda" or len(facts) < 20_000:
        return recipe
    # The auxiliary loss pays for its time only in long training of wide vectors.
    return replace(
        recipe,
        dim=1024 if num_nodes < 200_000 else 256,
        epochs=min(3 * recipe.epochs, 40),
        batch_size=1024,
        negatives=2048,
        learning_rate=0.1,
        relation_weight=0.0 if isinstance(scoring, Distance) else 0.5,
    )


def count_rehearsals(facts: int) -> int:
    """Small graphs need many hold-outs to see enough hidden facts, and can afford them."""
    return int(np.clip(280_000 // facts, 1, 8))
