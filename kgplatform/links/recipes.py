"""Default settings. They follow from a graph's statistics and the device, so that a seed repeats."""

import numpy as np
import torch

from kgplatform.links.learner import Recipe
from kgplatform.links.models import Scoring
from kgplatform.links.models.base import Distance
from kgplatform.store.snapshot import Integers

FACTS_SHOWN = 3_300_000  # in all epochs together: about 50 seconds on two cores


def choose_recipe(scoring: Scoring, facts: Integers, device: torch.device) -> Recipe:
    degrees = np.bincount(facts[:, ::2].ravel())
    sparse = degrees[degrees > 0].mean() < 8
    epochs = float(np.clip(FACTS_SHOWN / len(facts), 3, 12 if sparse else 25))
    large_gpu_job = device.type == "cuda" and len(facts) > 20_000
    return Recipe(
        dim=(1024 if len(degrees) < 200_000 else 256) if large_gpu_job else 128,
        epochs=round(min(4 * epochs, 40) if large_gpu_job else epochs, 1),
        batch_size=1024 if large_gpu_job else int(np.clip(len(facts) // 12, 32, 512)),
        negatives=4096 if large_gpu_job else 256,
        learning_rate=0.1 if large_gpu_job else 0.3,
        penalty=0.1 if sparse else 0.05,
        leniency=3.0,
        relation_weight=0.0 if isinstance(scoring, Distance) else 0.25,
    )


def count_rehearsals(facts: int) -> int:
    """Small graphs need many hold-outs to see enough hidden facts, and can afford them."""
    return int(np.clip(280_000 // facts, 1, 8))
