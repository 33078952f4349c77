"""LightGBM, kept to a budget and repeatable."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import lightgbm
import numpy as np
import torch

from kgplatform.learning.budget import Budget
from kgplatform.learning.triples import Doubles, Floats
from kgplatform.progress import bar

Objective = Callable[[Doubles], tuple[Doubles, Doubles]]
"""Takes the rows' scores. Gives the first and second derivatives of the loss."""


@dataclass(frozen=True, eq=False)
class Trees:
    text: str
    """The model in LightGBM's own format."""

    @classmethod
    def fit(
        cls,
        rows: Floats,
        names: list[str],
        objective: Objective,
        rounds: int,
        budget: Budget,
        **settings: Any,
    ) -> Self:
        settings |= {
            "objective": "none",
            "max_bin": 63,
            "num_threads": torch.get_num_threads(),
            "deterministic": True,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbose": -1,
        }
        booster = lightgbm.Booster(
            settings,
            lightgbm.Dataset(
                rows,
                feature_name=names,
                categorical_feature=[name for name in names if name == "relation"],
                params=settings,
            ),
        )
        with bar("Boosting", rounds, " trees") as shown:
            for _ in range(rounds):
                booster.update(fobj=lambda scores, _: objective(scores))
                shown.update()
                if not budget.left:
                    break
        return cls(booster.model_to_string())

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    @property
    def names(self) -> list[str]:
        return self._booster.feature_name()

    def __call__(self, rows: Floats) -> Doubles:
        if not len(rows):
            return np.empty(0)
        return np.asarray(self._booster.predict(rows, num_threads=torch.get_num_threads()))
