"""The trained readers on MetaQA, PathQuestion and SimpleQuestions, through the API."""

import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import Bench, Figures, seconds
from kgplatform.api.graph import Graph
from kgplatform.loaders.questions import BRACKETED, read_examples, read_text

HOPS = (1, 2, 3)
TRIPLE = ["head", "relation", "tail"]
NAMED = ("graftnet", "pullnet", "embedkgqa", "nsm")
BUDGET, DEFAULT_BUDGET = "20m", "10m"
PATH_QUESTION = {"PQ-2H": "2H-kb", "PQ-3H": "3H-kb", "PQL-2H": "PQL2-KB", "PQL-3H": "PQL3-KB"}


def default(bench: Bench) -> Figures:
    """One model for all hops, which is not told how many a question takes."""
    graph, examples = _films(bench), [_examples(bench, hops) for hops in HOPS]
    tests = {f"{hops}-hop": _test(bench, hops) for hops in HOPS}
    return _measure(graph, "questions", examples, tests, budget=DEFAULT_BUDGET)


def latency(bench: Bench) -> Figures:
    """A warm `ask` with the newest default reader, on questions that it has not yet encoded."""
    graph, figures = _films(bench), {}
    if _finished(bench, graph, "questions").empty:
        default(bench)
    for hops in HOPS:
        asked = [example.question for example in read_examples(_test(bench, hops))[:150]]
        times = pd.Series([seconds(partial(graph.ask, q, model="questions")) for q in asked])[50:]
        figures[f"{hops}-hop"] = {
            "median_ms": 1000 * times.median(),
            "p95_ms": 1000 * times.quantile(0.95),
        }
    return figures


def metaqa(bench: Bench, model: str, hops: int, half: bool = False, text: bool = False) -> Figures:
    graph = _films(bench, half, text)
    if model == "embedkgqa":  # One space serves all hops, and its time counts for each.
        spaces = _finished(bench, graph, "complex")["seconds"]
        space = spaces.iloc[-1] if len(spaces) else graph.train("complex")["seconds"]
    figures = _measure(graph, model, [_examples(bench, hops)], {"test": _test(bench, hops)})
    return figures | ({"space_seconds": space} if model == "embedkgqa" else {})


def one_shot(bench: Bench, hops: int, teacher: str | None) -> Figures:
    """NSM, trained on the first question of each template."""
    templates: dict[str, str] = {}
    for line in read_text(_examples(bench, hops)).splitlines():
        templates.setdefault(BRACKETED.sub("", line.partition("\t")[0]), line)
    examples = _write(bench, "one-shot", list(templates.values()))
    tests = {"test": _test(bench, hops)}
    figures = _measure(_films(bench), "nsm", [examples], tests, teacher=teacher)
    return figures | {"examples": len(templates)}


def path_question(bench: Bench, name: str) -> Figures:
    """A fifth of the paths are for testing, with all their paraphrases."""
    folder = bench.data / "pathquestion"
    graph = bench.db.graph("readers_" + name.replace("-", "_").lower())
    graph.ingest(_triples(_file(folder / f"{PATH_QUESTION[name]}.txt"), "\t"))
    file = _file(folder / f"{name}.txt")
    paths = [(example.topics, example.relations) for example in read_examples(file)]
    distinct = sorted(set(paths))
    hidden = set(random.Random(0).sample(distinct, len(distinct) // 5))
    lines = list(zip(read_text(file).splitlines(), paths, strict=True))
    train = _write(bench, "train", [line for line, path in lines if path not in hidden])
    test = _write(bench, "test", [line for line, path in lines if path in hidden])
    return _measure(graph, "questions", [train], {"test": test})


def simple_questions(bench: Bench) -> Figures:
    """On Wikidata's edition, over a graph of nothing but the facts that its questions ask for."""
    folder = bench.data / "simplequestions" / "wikidata"
    facts, names = [], {}
    for split in ("train", "valid", "test"):
        labels = pd.read_csv(
            _file(folder / "labels" / f"n_annotated_wd_data_{split}_answerable.csv"),
            keep_default_na=False,
        )
        labels = labels.assign(q=labels["q"].str.strip()).drop_duplicates("q", keep=False)
        labelled = {row.q: row for row in labels.itertuples()}
        for example in read_examples(_file(folder / f"annotated_wd_data_{split}.txt")):
            [topic], [relation], [answer] = example.topics, example.relations, example.answers
            ends = (topic, answer) if relation[0] == "P" else (answer, topic)  # R19 is P19 reversed
            facts.append((ends[0], f"P{relation[1:]}", ends[1]))
            if row := labelled.get(example.question):
                names |= {topic: row.e1, f"P{relation[1:]}": row.p, answer: row.e2}
    table = pd.DataFrame(facts, columns=TRIPLE)
    table["relation"] = [names.get(id, id) for id in table["relation"]]
    named = pd.DataFrame([row for row in names.items() if row[0][0] == "Q"], columns=["id", "name"])
    graph = bench.db.graph("readers_simple")
    graph.ingest(table, named)
    train, test = (
        _file(folder / f"annotated_wd_data_{split}_answerable.txt") for split in ("train", "test")
    )
    info = graph.info()
    size = {"entities": info["entities"], "facts": info["facts"], "relations": info["relations"]}
    return _measure(graph, "simple", [train], {"test": test}) | size


def _measure(
    graph: Graph, model: str, examples: list[Path], tests: dict[str, Path], **options: Any
) -> Figures:
    began = time.process_time()
    trained = graph.train(model, examples=examples, **{"budget": BUDGET} | options)
    figures: Figures = {
        "train_seconds": trained["seconds"],
        "train_cpu_seconds": time.process_time() - began,
        "validation_hits_at_1": trained["validation"].get("hits_at_1"),
    }
    for name, test in tests.items():
        scores = graph.evaluate(run=trained["run"], examples=test)
        figures[name] = {key: scores[key] for key in ("questions", "hits_at_1", "recall", "f1")}
    return figures


def _films(bench: Bench, half: bool = False, text: bool = False) -> Graph:
    """MetaQA's graph. With `half` of its facts, it still has all its entities."""
    graph = bench.db.graph("readers_metaqa" + "_half" * half + "_leads" * text)
    if graph.name in set(bench.db.graphs()["name"]):
        return graph
    facts = _triples(_file(bench.data / "metaqa" / "kb.txt"), "|")
    ids = pd.concat([facts["head"], facts["tail"]]).unique()
    entities = pd.DataFrame({"id": ids, "name": ids})
    graph.ingest(facts.sample(frac=0.5, random_state=0) if half else facts, entities)
    if text:
        graph.ingest_text(_file(bench.data / "metaqa" / "wiki_leads.tsv"))
    return graph


def _finished(bench: Bench, graph: Graph, model: str) -> pd.DataFrame:
    runs = bench.db.runs(graph.name)
    return runs[(runs["model"] == model) & (runs["state"] == "finished")]


def _examples(bench: Bench, hops: int) -> Path:
    """Only the 1-hop training file is to be had, so the others train on their development file."""
    split = "train" if hops == 1 else "dev"
    return _file(bench.data / "metaqa" / f"{hops}-hop" / "vanilla" / f"qa_{split}.txt")


def _test(bench: Bench, hops: int) -> Path:
    return _file(bench.data / "metaqa" / f"{hops}-hop" / "vanilla" / "qa_test.txt")


def _triples(file: Path, separator: str) -> pd.DataFrame:
    rows = [line.split(separator) for line in read_text(file).splitlines()]
    return pd.DataFrame(rows, columns=TRIPLE)


def _file(path: Path) -> Path:
    return path if path.exists() else path.with_name(f"{path.name}.gz")


def _write(bench: Bench, name: str, lines: list[str]) -> Path:
    path = bench.scratch / f"{name}.txt"
    path.write_text("\n".join(lines), "utf-8")
    return path


PARTS: dict[str, Callable[[Bench], Figures]] = {
    "answering/default": default,
    "answering/latency": latency,
    **{
        f"answering/metaqa/{model}/{hops}": partial(metaqa, model=model, hops=hops)
        for model in NAMED
        for hops in HOPS
    },
    **{
        f"answering/one-shot/{teacher or 'alone'}/{hops}": partial(
            one_shot, hops=hops, teacher=teacher
        )
        for teacher in ("hybrid", "parallel", None)
        for hops in HOPS
    },
    **{
        f"answering/half{'-text' * text}/{model}/{hops}": partial(
            metaqa, model=model, hops=hops, half=True, text=text
        )
        for text in (False, True)
        for model in NAMED[: 2 if text else 3]
        for hops in HOPS
    },
    **{
        f"answering/pathquestion/{name}": partial(path_question, name=name)
        for name in PATH_QUESTION
    },
    "answering/simplequestions": simple_questions,
}
