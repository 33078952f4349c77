"""Why two entities were matched, in words that a reviewer can check against the graphs."""

from collections.abc import Mapping

import numpy as np

from kgplatform.alignment.problem import Problem
from kgplatform.alignment.propagation import Links
from kgplatform.alignment.similarity import Dense, Sparse, matrix
from kgplatform.learning.triples import Doubles
from kgplatform.store.snapshot import Integers

SHOWN = 3
ALIKE = 0.5
WORDING = {
    "spelling": "names spelt alike",
    "meaning": "names alike in meaning",
    "description": "similar descriptions",
    "text": "similar texts",
}


def explain(
    problem: Problem,
    pairs: Integers,
    confidence: Doubles,
    known: Integers,
    texts: Mapping[str, Sparse | Dense],
) -> list[str]:
    """A reason for each pair. `texts` are the views of names and descriptions that counted."""
    left, right = problem.left, problem.right
    matched = np.concatenate([known, pairs[confidence >= 0.5]])
    across = matrix(1, matched[:, 0], np.arange(len(matched)), (len(left), len(matched)))
    back = matrix(1, matched[:, 1], np.arange(len(matched)), (len(right), len(matched)))
    # [pairs, matched]: the rarest neighbours weigh most, and so are named first.
    shared = (Links(left).neighbours[pairs[:, 0]] @ across) * (
        Links(right).neighbours[pairs[:, 1]] @ back
    )
    near, far = left.snapshot.entities.names, right.snapshot.entities.names
    likeness = {WORDING[kind]: view.of(pairs).tolist() for kind, view in texts.items()}
    reasons = []
    for row, (entity, match) in enumerate(pairs.tolist()):
        parts = [f"{words} ({of[row]:.2f})" for words, of in likeness.items() if of[row] >= ALIKE]
        if parts and near[entity].casefold() == far[match].casefold():
            parts = ["the same name"]
        span = slice(*shared.indptr[row : row + 2])
        if count := span.stop - span.start:
            best = matched[shared.indices[span][np.argsort(-shared.data[span])[:SHOWN]]]
            named = ", ".join(f"{near[one]} = {far[other]}" for one, other in best)
            plural, more = "s" * int(count > 1), ", …" * int(count > SHOWN)
            parts.append(f"{count} neighbour{plural} in common: {named}{more}")
        reasons.append("; ".join(parts) or "a similar place in the graph")
    return reasons
