"""Which task each model serves. The task packages are not imported to find out."""

from kgplatform.errors import KGPlatformError

MODELS = {
    "links": (
        *("links", "complex", "distmult", "transe", "transh", "rotate", "rules"),
        *("rgcn", "pathgnn", "hyte", "tcomplex"),
    ),
    "questions": ("questions", "simple", "graftnet", "pullnet", "embedkgqa", "nsm"),
    "alignment": ("alignment", "kdcoe", "rea"),
    "generation": ("graphwriter", "ccm", "mhpgm"),
}
"""A task's default model, if it has one, has the task's name."""


def task_of(model: str) -> str:
    for task, models in MODELS.items():
        if model in models:
            return task
    names = ", ".join(name for models in MODELS.values() for name in models)
    raise KGPlatformError(f"There is no model called {model!r}. Choose from {names}.")
