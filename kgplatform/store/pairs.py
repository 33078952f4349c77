"""From the pairs that a user lists to the numbers of entities in two graphs."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.vocabulary import shorten
from kgplatform.progress import log
from kgplatform.store.snapshot import Integers, Vocabulary

ENDS = ["entity", "match"]


def numbered(pairs: pd.DataFrame, source: str, graphs: dict[str, Vocabulary]) -> pd.DataFrame:
    """`pairs`, from `read_pairs`, with numbers for the entities of the two `graphs`.

    A list of matches often covers more than the graphs do, so a few unknown entities are left out
    with a warning. If most are unknown, it is the wrong list.
    """
    (name, left), (other, right) = graphs.items()
    numbers = _number(pairs, left, right)
    if len(pairs) > 1 and (numbers[0] < 0).all():
        log.warning("Took line %d of %s for a header: it names no entity.", pairs.index[0], source)
        pairs, numbers = pairs[1:], numbers[1:]
    known = numbers.min(axis=1) >= 0
    if not known.all():
        row, end = np.argwhere(numbers < 0)[0]
        fault = (
            f"Line {pairs.index[row]} of {source}: {pairs[ENDS[end]].iloc[row][:200]!r} is not "
            f"the id or name of one entity of {(name, other)[end]}."
        )
        if (_number(pairs, right, left) >= 0).all(axis=1).sum() > known.sum():
            raise KGPlatformError(f"{fault} The columns look swapped: put {name}'s first.")
        if known.mean() < 0.5:
            raise KGPlatformError(f"{fault} Most lines are so: check the file and the graphs.")
        log.warning("%s Left out %d such of %d pairs.", fault, (~known).sum(), len(known))
    found: pd.DataFrame = pairs.assign(entity=numbers[:, 0], match=numbers[:, 1])[known]
    return found


def by_id(pairs: pd.DataFrame, left: Vocabulary, right: Vocabulary) -> pd.DataFrame:
    """As `numbered`, for pairs of our own. Those whose entity has gone are left out."""
    ends = {"entity": left.numbers, "match": right.numbers}
    found = pairs.assign(**{end: pairs[end].map(numbers) for end, numbers in ends.items()})
    return found.dropna(subset=ENDS).astype(dict.fromkeys(ENDS, np.int64))


def _number(pairs: pd.DataFrame, left: Vocabulary, right: Vocabulary) -> Integers:
    return np.column_stack([_find(pairs["entity"], left), _find(pairs["match"], right)])


def _find(texts: "pd.Series[str]", entities: Vocabulary) -> list[int]:
    """Each text's entity, by its id, its IRI or a name that it alone has; or -1."""
    namesakes = Counter(entities.names)
    numbers = {name: n for n, name in enumerate(entities.names) if namesakes[name] == 1}
    numbers |= entities.numbers
    iris = pa.array([text.removeprefix("<").removesuffix(">") for text in texts], pa.string())
    spellings = zip(texts, shorten(iris).to_pylist(), strict=True)
    return [numbers.get(text, entities.numbers.get(short, -1)) for text, short in spellings]
