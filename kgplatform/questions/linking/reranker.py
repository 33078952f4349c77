"""Disambiguation by connection density: boosted trees that correct the text's log odds.

No feature names an entity, a relation or a word, so the one model in `reranker.txt` serves every
graph. `fit` made it; docs/questions.md says from what.
"""

from functools import cache
from pathlib import Path

import lightgbm
import numpy as np

from kgplatform.learning.triples import Doubles, Mask
from kgplatform.questions.linking.distances import FAR, Lists

MODEL = Path(__file__).with_suffix(".txt")
FEATURES = {
    "is_entity": 0,
    "text_score": 1,
    "text_share": 1,
    "list_rank": -1,
    "connection_count": 1,
    "hop_count": -1,
    "degree_share": 1,
    "degree_overall": 1,
    "other_type": -1,
}
"""Each with the direction in which it may move a score."""
CONNECTED = 2  # hops


def features(lists: Lists) -> Doubles:
    """[candidates, FEATURES]. The candidates of other lists count by how likely they are."""
    same = lists.phrase[:, None] == lists.phrase
    odds = np.exp(lists.score)
    weights = ~same * odds / (1 + same @ odds)
    total = weights.sum(axis=1)
    columns: Doubles = np.column_stack(
        [
            lists.is_entity,
            lists.score,
            odds / (same @ odds),
            (same & (lists.score > lists.score[:, None])).sum(axis=1),
            (weights * (lists.hops <= CONNECTED)).sum(axis=1),
            ((weights * lists.hops).sum(axis=1) + 0.1 * FAR / 2) / (total + 0.1),
            (1 + lists.degree) / (same * (1 + lists.degree)).max(axis=1, initial=1),
            (1 + lists.degree) / (1 + lists.degree.max(initial=0)),
            lists.other_type,
        ]
    )
    return columns


def log_odds(rows: Doubles) -> Doubles:
    if not len(rows):
        return np.empty(0)
    return np.asarray(_prior(rows) + _trees().predict(rows, raw_score=True, num_threads=1))


def fit(rows: Doubles, right: Mask) -> str:
    """The text of a model, from rows of `features` and whether each is a right link."""
    settings = {
        "objective": "binary",
        "learning_rate": 0.15,
        "num_leaves": 6,
        "min_data_in_leaf": 50,
        "monotone_constraints": list(FEATURES.values()),
        "deterministic": True,
        "num_threads": 1,
        "verbose": -1,
    }
    data = lightgbm.Dataset(rows, right, init_score=_prior(rows), feature_name=list(FEATURES))
    return lightgbm.train(settings, data, 60).model_to_string()


def _prior(rows: Doubles) -> Doubles:
    return 0.5 * rows[:, list(FEATURES).index("text_score")]


@cache
def _trees() -> lightgbm.Booster:
    return lightgbm.Booster(model_str=MODEL.read_text("utf-8"))
