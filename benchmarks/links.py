"""Measure link prediction on a snapshot: our models, enrichment, and PyKEEN and PyG as peers.

Each function returns a dict of figures. One evaluator scores every model, theirs and ours.
"""

import contextlib
import itertools
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from kgplatform import links
from kgplatform.learning.calendar import Calendar
from kgplatform.learning.device import choose_device
from kgplatform.learning.ranking import Evaluator, Scorer, summarise
from kgplatform.learning.splits import split
from kgplatform.learning.triples import among, union
from kgplatform.links.time.dating import overlap
from kgplatform.store import periods
from kgplatform.store.snapshot import Integers, Snapshot

Figures = dict[str, Any]


def accuracy(
    snapshot: Snapshot,
    model: str = "links",
    budget: float | None = None,
    device: str | None = None,
    tested_on: Snapshot | None = None,
) -> Figures:
    """Test figures, with the time and peak memory of training."""
    with trained(snapshot, model=model, budget=budget, device=device) as (folder, cost):
        figures = links.load(folder, tested_on or snapshot, device).evaluate()
    del figures["relations"]
    return figures | cost


@contextlib.contextmanager
def trained(snapshot: Snapshot, **options: Any) -> Iterator[tuple[str, Figures]]:
    """A run's folder and what it cost. Training has a process to itself."""
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            cost = process.submit(_train, snapshot, Path(folder), **options).result()
        yield folder, cost


def enrichment(
    snapshot: Snapshot,
    thresholds: tuple[float, ...] = (0.8, 0.5),
    seed: int = 0,
    device: str | None = None,
) -> Figures:
    """Hide a tenth of all the facts, train and enrich on the rest, and count what comes back.

    A guess that is true but was never in the data set counts as wrong.
    """
    facts = union(snapshot.facts, snapshot.valid, snapshot.test)
    hidden = np.random.default_rng(seed).random(len(facts)) < 0.1
    dated = union(snapshot.dated_facts, snapshot.dated_valid, snapshot.dated_test)
    kept = dated[among(dated[:, :3], facts[~hidden])]
    rest = Snapshot(snapshot.entities, snapshot.relations, facts[~hidden], dated_facts=kept)
    with tempfile.TemporaryDirectory() as folder:
        run = links.train(rest, Path(folder), device=device)
        start = time.perf_counter()
        guesses = links.load(folder, rest, device).propose(min(thresholds))
        seconds = time.perf_counter() - start
    guesses["hit"] = among(guesses[["head", "relation", "tail"]].to_numpy(), facts[hidden])
    rows = []
    for threshold in thresholds:
        written = guesses[guesses["confidence"] >= threshold]
        rows.append(
            {
                "min_confidence": threshold,
                "written": len(written),
                "precision": float(written["hit"].mean()),
                "mean_confidence": float(written["confidence"].mean()),
                "recall": float(written["hit"].sum() / hidden.sum()),
            }
            | (_dating(written[written["hit"]], dated) if "start" in written else {})
        )
    return {
        "hidden": int(hidden.sum()),
        "train_seconds": run.seconds,
        "scoring_seconds": seconds,
        "thresholds": rows,
    }


def inductive(
    source: Snapshot, target: Snapshot, budget: float | None = None, device: str | None = None
) -> Figures:
    """Train `pathgnn` on one graph, and test it on another that shares only relations with it."""
    return accuracy(source, "pathgnn", budget, device, target)


def pykeen_complex(snapshot: Snapshot, budget: float, device: str | None = None) -> Figures:
    """PyKEEN's ComplEx for `budget` seconds, with inverse relations and a full softmax."""
    where = choose_device(device)
    scorer, seconds = _train_pykeen(snapshot, budget, where, lambda *_: None)
    return _peer(snapshot, scorer, seconds, where)


def race(snapshot: Snapshot, peer_budget: float, device: str | None = None) -> Figures:
    """How long PyKEEN's ComplEx takes to its best validation MRR, and how long ours takes to match.

    PyKEEN is checked after each epoch, with its clock stopped, and counts as there once it is
    within 1% of its best. Our budget doubles until a run matches that or leaves time unused.
    """
    where = choose_device(device)
    known = union(snapshot.facts, snapshot.valid, snapshot.test)
    evaluator, valid = Evaluator(known, snapshot.num_nodes, where), split(snapshot).valid
    theirs: list[Figures] = []

    def check(scorer: Scorer, seconds: float) -> None:
        theirs.append({"seconds": seconds, "mrr": evaluator.mrr(scorer, valid)})

    check(*_train_pykeen(snapshot, peer_budget, where, check))
    goal = 0.99 * max(point["mrr"] for point in theirs)
    peer_seconds = next(point["seconds"] for point in theirs if point["mrr"] >= goal)
    ours: list[Figures] = []
    for budget in (2.0**power for power in itertools.count(-1)):
        with tempfile.TemporaryDirectory() as folder:
            run = links.train(snapshot, Path(folder), model="complex", budget=budget, device=device)
            mrr = links.load(folder, snapshot, device).evaluate("valid")["mrr"]
        ours.append({"seconds": run.seconds, "mrr": mrr})
        if mrr >= goal or run.seconds < budget / 2:
            break
    return {
        "mrr": goal,
        "pykeen_seconds": peer_seconds,
        "seconds": run.seconds if mrr >= goal else None,
        "pykeen_curve": theirs,
        "runs": ours,
    }


def pyg_complex(snapshot: Snapshot, budget: float, device: str | None = None) -> Figures:
    """PyG's ComplEx for `budget` seconds, trained by its own loss and loader."""
    from torch_geometric.nn import ComplEx

    torch.manual_seed(0)
    where, start = choose_device(device), time.perf_counter()
    model = ComplEx(snapshot.num_nodes, len(snapshot.relations), hidden_channels=50).to(where)
    loader = model.loader(
        *torch.from_numpy(split(snapshot).train).to(where).T, batch_size=1000, shuffle=True
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003, weight_decay=1e-6)
    for batch in itertools.chain.from_iterable(itertools.repeat(loader)):
        if time.perf_counter() - start > budget:
            break
        optimizer.zero_grad()
        model.loss(*batch).backward()
        optimizer.step()
    seconds = time.perf_counter() - start

    def score(heads: Tensor, steps: Tensor) -> Tensor:
        # PyG scores one triple at a time. This is the same sum as one matrix product.
        entities = torch.complex(model.node_emb.weight, model.node_emb_im.weight)
        relations = torch.complex(model.rel_emb.weight, model.rel_emb_im.weight)[steps // 2]
        relations = torch.where(steps[:, None] % 2 == 1, relations.conj(), relations)
        return (entities[heads] * relations @ entities.conj().T).real

    return _peer(snapshot, score, seconds, where)


def _train_pykeen(
    snapshot: Snapshot, budget: float, device: torch.device, check: Callable[[Scorer, float], None]
) -> tuple[Scorer, float]:
    """The model and its seconds of training. `check` gets both after each epoch, off the clock."""
    from pykeen.models import ComplEx
    from pykeen.training import LCWATrainingLoop
    from pykeen.training.callbacks import TrainingCallback
    from pykeen.triples import CoreTriplesFactory

    class TimeIsUp(Exception):
        pass

    class Clock(TrainingCallback):
        def post_batch(self, *_: Any, **__: Any) -> None:
            if time.perf_counter() - start > budget:
                raise TimeIsUp

        def post_epoch(self, *_: Any, **__: Any) -> None:
            nonlocal start
            seconds = time.perf_counter() - start
            check(score, seconds)
            start = time.perf_counter() - seconds

    def score(heads: Tensor, steps: Tensor) -> Tensor:
        # PyKEEN numbers a relation 2r and its inverse 2r + 1, as we do.
        return model.eval().score_t(torch.stack([heads, steps], dim=1))

    start = time.perf_counter()
    triples = CoreTriplesFactory.create(
        torch.from_numpy(split(snapshot).train),
        snapshot.num_nodes,
        len(snapshot.relations),
        create_inverse_triples=True,
    )
    model = ComplEx(
        triples_factory=triples,
        embedding_dim=64,
        loss="crossentropy",
        entity_initializer="xavier_normal",
        regularizer=None,
        random_seed=0,
    ).to(device)
    loop = LCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.parameters(), 0.01),
        automatic_memory_optimization=False,
    )
    with contextlib.suppress(TimeIsUp):
        loop.train(triples, num_epochs=10**6, batch_size=512, callbacks=Clock(), use_tqdm=False)
    return score, time.perf_counter() - start


def _dating(hits: pd.DataFrame, dated: Integers) -> Figures:
    """The share of right guesses whose period overlaps a true one."""
    truth = pd.DataFrame(dated, columns=["head", "relation", "tail", "period"])
    pairs = hits.reset_index().merge(truth)
    guessed = periods.pack(*periods.encode(pairs[["start", "end"]].astype(float)).T)
    right = overlap(Calendar.of(dated[:, 3]), guessed, pairs["period"].to_numpy()) > 0
    return {"overlap_rate": pairs["index"][right].nunique() / max(len(hits), 1)}


def _peer(snapshot: Snapshot, scorer: Scorer, seconds: float, device: torch.device) -> Figures:
    known = union(snapshot.facts, snapshot.valid, snapshot.test)
    ranks = Evaluator(known, snapshot.num_nodes, device).ranks(scorer, split(snapshot).test)
    return summarise(ranks) | {"seconds": seconds}


def _train(snapshot: Snapshot, folder: Path, **options: Any) -> Figures:
    run = links.train(snapshot, folder, **options)
    return {"seconds": run.seconds, "peak_gb": _peak_bytes() / 1e9, "validation": run.metrics}


def _peak_bytes() -> int:
    if sys.platform == "linux":  # There `getrusage` would count the parent's peak as ours.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
