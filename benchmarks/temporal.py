"""Link prediction on dated graphs, under each protocol, and the dating of facts."""

from typing import Any

from benchmarks.common import Figures
from benchmarks.links import trained
from kgplatform import links
from kgplatform.store.snapshot import Snapshot

DATASETS = ["yago11k", "wikidata12k", "icews14"]
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "blind": {"dates": False},
    "tcomplex": {"model": "tcomplex"},
    "hyte": {"model": "hyte"},
    "blind-negatives": {"model": "hyte", "negatives": "time-blind"},
}
FEW_RELATIONS = 24  # With more, the default model takes longer to rank them all than to train.


def accuracy(snapshot: Snapshot, **options: Any) -> Figures:
    with trained(snapshot, **options) as (folder, cost):
        predictor = links.load(folder, snapshot, options.get("device"))
        exams = {"time-aware": {}, "hyte": {"protocol": "hyte"}}
        if len(snapshot.relations) <= FEW_RELATIONS:
            exams["relations"] = {"protocol": "hyte", "target": "relations"}
        if options.get("dates", True):
            exams["dates"] = {"target": "dates"}
        figures = {name: predictor.evaluate(**exam) for name, exam in exams.items()}
    for part in figures.values():
        part.pop("relations", None)
    return figures | cost
