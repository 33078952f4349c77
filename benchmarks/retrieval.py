"""Subgraphs through the API, tensors included."""

import random

from benchmarks import peers
from benchmarks.common import Bench, Figures, new_name, seconds, star

SEEDS, BATCH, CAP = 60, 2000, 25


def two_hops(bench: Bench) -> Figures:
    db, data, _ = bench
    graph, bolt = db.graph(new_name()), peers.driver(db)
    graph.ingest(data / "fb15k-237")
    ids = graph.snapshot().entities.ids
    random.Random(0).shuffle(ids)
    whole = {"hops": 2, "per_node": None, "limit": None}
    # The JVM compiles a query's loops after some seconds of use. The check gives the pattern those.
    for seed in ids[-4 * SEEDS :]:
        graph.subgraph(seed, **whole).to_pyg()
    for seed in ids[-SEEDS // 2 :]:
        facts = graph.subgraph(seed, **whole).facts[["head", "relation", "tail"]]
        if set(facts.itertuples(index=False, name=None)) != peers.two_hops(bolt, graph.name, seed):
            raise AssertionError(f"The two ways disagree about {seed}.")

    seeds = ids[:SEEDS]
    pattern = SEEDS / seconds(lambda: [peers.two_hops(bolt, graph.name, seed) for seed in seeds])
    full = SEEDS / seconds(lambda: [graph.subgraph(seed, **whole).to_pyg() for seed in seeds], 3)
    bare = whole | {"details": False}  # ids and types, which is all that the pattern returns
    lean = SEEDS / seconds(lambda: [graph.subgraph(seed, **bare).to_pyg() for seed in seeds], 5)
    capped = BATCH / seconds(
        lambda: [s.to_pyg() for s in graph.subgraphs(ids[:BATCH], per_node=CAP)], 5
    )

    hub = db.graph(new_name())
    hub.ingest(star(200_000))
    return {
        "pattern_seeds_per_second": pattern,
        "full_seeds_per_second": full,
        "full_speedup": full / pattern,
        "without_details_seeds_per_second": lean,
        "without_details_speedup": lean / pattern,
        "capped_seeds_per_second": capped,
        "capped_speedup": capped / pattern,
        "beside_hub_seconds": seconds(lambda: hub.subgraph("s0").to_pyg(), 3),
    }
