"""What the writers share: edges by their ids, and a tally of what a format cannot hold."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgplatform.loaders.arrays import with_columns
from kgplatform.loaders.contents import Contents, Entities

BATCH = 100_000
GUESSES = ("predicted", "rejected")


class Walk:
    """One pass over the entities, which collects their ids, and then any over the edges."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._ids: list[pa.Array] = []
        self.relations = contents.relations()
        self.left_out = Counter[str]()

    def entities(self) -> Iterator[Entities]:
        for batch in self._contents.entities(BATCH):
            self._ids.append(pa.array(batch.ids, pa.large_string()))
            yield batch

    def edges(self) -> Iterator[pa.Table]:
        """`EDGES` with ids in place of positions."""
        ids = pa.chunked_array(self._ids, pa.large_string()).combine_chunks()
        relations = pa.array([relation.id for relation in self.relations], pa.string())
        for batch in self._contents.edges(BATCH):
            ends = {end: ids.take(batch[end]).cast(pa.string()) for end in ("head", "tail")}
            yield with_columns(batch, **ends, relation=relations.take(batch["relation"]))

    def count_unconnected(self) -> None:
        """Tally the entities that a list of edges cannot mention."""
        connected = np.zeros(self._contents.num_entities, bool)
        for batch in self._contents.edges(BATCH):
            connected[batch["head"].to_numpy()] = connected[batch["tail"].to_numpy()] = True
        self.left_out["entities that have no edge"] += int((~connected).sum())

    def count_details(self, edges: pa.Table) -> None:
        """Tally what these edges have besides their head, relation and tail."""
        dated = pc.or_(pc.is_valid(edges["start"]), pc.is_valid(edges["end"]))
        self.left_out["dates of facts"] += len(edges.filter(dated))
        self.left_out["weights"] += pc.count(edges["weight"]).as_py()
        self.left_out["confidences, reasons and runs"] += pc.count(edges["confidence"]).as_py()

    def sentences(self) -> list[str]:
        parts = [f"{what} ({count:,})" for what, count in self.left_out.items() if count]
        return [f"Left out: {'; '.join(parts)}. Parquet keeps everything."] if parts else []
