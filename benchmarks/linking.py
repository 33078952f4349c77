"""Linking, and answering with no training.

`python -m benchmarks.linking DATA` fits the linker's re-ranker again, from WebQSP's training file.
"""

import random
import statistics
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from unittest import mock

import click
import numpy as np
from lightgbm import Booster

import kgplatform
from benchmarks import gold_queries
from benchmarks.common import Bench, Figures, new_name, seconds
from benchmarks.gold_queries import Gold
from kgplatform.api.graph import Graph
from kgplatform.learning.text import DEFAULT_ENCODER
from kgplatform.loaders.questions import Example, read_examples
from kgplatform.questions import phrasing
from kgplatform.questions.linking import distances, reranker
from kgplatform.questions.linking.linker import METHODS, Linker
from kgplatform.questions.words import Question, keys
from kgplatform.retrieval.steps import Surroundings
from kgplatform.store import entities
from kgplatform.store.names import named_triples

HOPS = (1, 2, 3)
SAMPLE = 300  # questions of each file, for all but the headline figures


def metaqa(bench: Bench) -> Figures:
    """Every test question, without its brackets and not told its hops."""
    graph = _loaded(bench, "metaqa/kb.txt*")
    return {f"{hops}_hop": answered(graph, metaqa_examples(bench.data, hops)) for hops in HOPS}


def metaqa_retyped(bench: Bench) -> Figures:
    """The same as people type them, and with topics about which the graph cannot answer."""
    graph, rng = _loaded(bench, "metaqa/kb.txt*"), random.Random(0)
    examples = [e for hops in HOPS for e in rng.sample(metaqa_examples(bench.data, hops), SAMPLE)]
    lowered = [each._replace(question=each.question.lower()) for each in examples]
    misspelt = [_renamed(each, _swap_letters(each.topics[0], rng)) for each in examples]
    known = graph.snapshot().entities.numbers.keys()
    strangers = [name for name in _names(bench.data) if name not in known]
    unknown = [_renamed(each, rng.choice(strangers)) for each in examples]
    with mock.patch.dict(phrasing.STANDS_FOR, clear=True):
        literal = answered(graph, examples[:SAMPLE])
    return {
        "link_alone": _topics_found(graph, examples, "rerank").mean(),
        "1_hop": answered(graph, examples[:SAMPLE]),
        "1_hop_without_stand_ins": literal,
        "lower_case": answered(graph, lowered),
        "two_letters_swapped": answered(graph, misspelt),
        "unknown_name_refused": answered(graph, unknown)["refused"],
        "missing_fact_refused": _without_answers(bench, graph, examples[:SAMPLE]),
    }


def pathquestion(bench: Bench) -> Figures:
    figures = {}
    for questions, facts in [("PQ-2H", "2H-kb"), ("PQ-3H", "3H-kb"), ("PQL-2H", "PQL2-KB")]:
        examples = read_examples(_file(bench.data, f"pathquestion/{questions}.txt*"))
        figures[questions] = answered(_loaded(bench, f"pathquestion/{facts}.txt*"), examples)
    return figures


def webqsp(bench: Bench) -> Figures:
    """A mention is ambiguous if several entities' names hold all of its words."""
    graph = _loaded(bench, "fb15k-237")
    examples = webqsp_examples(graph, bench.data, "test")
    names = [set(keys(name)) for name in graph.snapshot().entities.names]
    mentions = (set(keys(" ".join(each.mentions))) for each in examples)
    ambiguous = np.array([bool(m) and sum(map(m.issubset, names)) > 1 for m in mentions])
    figures: Figures = {"questions": len(examples), "ambiguous": int(ambiguous.sum())}
    rights = {method: _topics_found(graph, examples, method) for method in METHODS}
    with mock.patch.object(distances, "measure", _without_hops(distances.measure)):
        blind = fit_reranker(graph, webqsp_examples(graph, bench.data, "train"))
        with mock.patch.object(reranker, "_trees", cache(lambda: Booster(model_str=blind))):
            rights["rerank_without_hops"] = _topics_found(graph, examples, "rerank")
    for method, found in rights.items():
        figures[method] = {
            "all": found.mean(),
            "ambiguous": found[ambiguous].mean(),
            "rerank_wins": int((rights["rerank"] > found)[ambiguous].sum()),
            "rerank_loses": int((rights["rerank"] < found)[ambiguous].sum()),
        }
    return figures


def on_gold_queries(read: Callable[[Path, str], list[Gold]], bench: Bench) -> Figures:
    """The test questions, over the graph of both the training and the test queries."""
    graph, test = bench.db.graph(new_name()), read(bench.data, "test")
    facts, named = gold_queries.tables(read(bench.data, "train") + test)
    graph.ingest(facts, entities=named)
    return {
        "questions": len(test),
        "entities": int((named["name"] != "?").sum()),
        "relations": facts["relation"].nunique(),
        **{method: linked_as_gold(graph, test, method) for method in METHODS},
    }


def latency(bench: Bench) -> Figures:
    """One question a call, each with a new topic, in a process that has answered others."""
    graph, rng = _loaded(bench, "metaqa/kb.txt*"), random.Random(0)
    figures = {}
    for hops in HOPS:
        asked = [each.question for each in rng.sample(metaqa_examples(bench.data, hops), SAMPLE)]
        times = [1000 * seconds(partial(graph.ask, text, model="untrained")) for text in asked]
        warm = times[SAMPLE // 3 :]
        figures[f"{hops}_hop_ms"] = {
            "median": statistics.median(warm),
            "p95": statistics.quantiles(warm, n=20)[-1],
            "slowest": max(warm),
        }
    return figures


PARTS: dict[str, Callable[[Bench], Figures]] = {
    "linking/metaqa": metaqa,
    "linking/retyped": metaqa_retyped,
    "linking/pathquestion": pathquestion,
    "linking/webqsp": webqsp,
    "linking/lcquad": partial(on_gold_queries, gold_queries.lcquad),
    "linking/qald7": partial(on_gold_queries, gold_queries.qald7),
    "linking/latency": latency,
}


def answered(graph: Graph, examples: Sequence[Example]) -> Figures:
    replies = graph.ask([each.question for each in examples], model="untrained", top=1)
    rows = [
        (
            reply["topic"] is not None and reply["topic"]["id"] in example.topics,
            any(id in example.answers for id in reply["answers"]["id"]),
            reply["answers"].empty,
        )
        for reply, example in zip(replies, examples, strict=True)
    ]
    shares = zip(["topic", "hits_at_1", "refused"], np.mean(rows, axis=0).tolist(), strict=True)
    return {"questions": len(rows), **dict(shares)}


def linked_as_gold(graph: Graph, golds: Sequence[Gold], method: str) -> Figures:
    """Accuracy is the share of gold items that are linked, as in EARL's paper."""
    linked, figures = graph.link([gold.question for gold in golds], method=method), {}
    for part in ("entities", "relations"):
        pairs = [(set(a[part]["id"]), getattr(b, part)) for a, b in zip(linked, golds, strict=True)]
        right = sum(len(found & wanted) for found, wanted in pairs)
        figures[part] = {
            "accuracy": right / sum(len(wanted) for _, wanted in pairs),
            "precision": right / sum(len(found) for found, _ in pairs),
        }
    return figures


def metaqa_examples(data: Path, hops: int, split: str = "test") -> list[Example]:
    return read_examples(_file(data, f"metaqa/{hops}-hop/vanilla/qa_{split}.txt*"))


def webqsp_examples(graph: Graph, data: Path, split: str) -> list[Example]:
    """Those whose topic is in the graph."""
    known = graph.snapshot().entities.numbers
    examples = read_examples(_file(data, f"webqsp/WebQSP.{split}.json*"))
    return [each for each in examples if each.topics and each.topics[0] in known]


def fit_reranker(graph: Graph, examples: Sequence[Example]) -> str:
    """From each phrase as either type. Relations count only where the graph has the gold one."""
    stored = graph._open()
    linker = Linker(Surroundings(stored), DEFAULT_ENCODER)
    spotted = linker.spot([Question.parse(each.question) for each in examples])
    topics = entities.find(stored, [each.topics[0] for each in examples]).tolist()
    cases = []
    for phrases, topic, example in zip(spotted, topics, examples, strict=True):
        gold = {topic, ".".join(example.relations)}  # as FB15k-237 spells two steps in one
        cases.append((phrases, gold, range(len(phrases))))
        for i, phrase in enumerate(phrases):
            if phrase.can_flip:
                cases.append(([*phrases[:i], phrase.flipped, *phrases[i + 1 :]], gold, [i]))
    rows, right = [], []
    measured = linker.measure([phrases for phrases, _, _ in cases])
    for (phrases, gold, counted), lists in zip(cases, measured, strict=True):
        targets = [each.target for phrase in phrases for each in phrase.candidates]
        is_judged = lists.is_entity.astype(bool) | (not gold.isdisjoint(stored.recorded))
        kept = np.isin(lists.phrase, counted) & is_judged
        rows.append(reranker.features(lists)[kept])
        right.append(np.array([target in gold for target in targets], bool)[kept])
    return reranker.fit(np.concatenate(rows), np.concatenate(right))


def _topics_found(graph: Graph, examples: Sequence[Example], method: str) -> np.ndarray:
    linked = graph.link([each.question for each in examples], method=method)
    firsts = (tuple(each["entities"]["id"][:1]) for each in linked)
    return np.array([first == each.topics for first, each in zip(firsts, examples, strict=True)])


def _without_hops(measure: Callable[..., distances.Lists]) -> Callable[..., distances.Lists]:
    def blinded(*arguments: object) -> distances.Lists:
        lists = measure(*arguments)
        return lists._replace(hops=np.full_like(lists.hops, distances.FAR))

    return blinded


def _without_answers(bench: Bench, graph: Graph, examples: Sequence[Example]) -> float:
    """The share of questions refused once the facts that answer them are gone."""
    gone = {(each.topics[0], answer) for each in examples for answer in each.answers}
    whole = graph.snapshot()
    facts = named_triples(whole.entities, whole.relations, *whole.facts.T).iloc[:, :3]
    ends = zip(facts["head"], facts["tail"], strict=True)
    poorer = bench.db.graph(new_name())
    poorer.ingest(facts[[pair not in gone and pair[::-1] not in gone for pair in ends]])
    return float(answered(poorer, examples)["refused"])


def _renamed(example: Example, name: str) -> Example:
    return example._replace(question=name.join(example.question.rsplit(example.topics[0], 1)))


def _swap_letters(name: str, rng: random.Random) -> str:
    places = [i for i in range(1, len(name) - 2) if name[i - 1 : i + 3].isalpha()]
    if not places:
        return name
    i = rng.choice(places)
    return name[:i] + name[i + 1] + name[i] + name[i + 2 :]


def _names(data: Path) -> list[str]:
    """Names from DBpedia, without their qualifiers."""
    _, named = gold_queries.tables(gold_queries.lcquad(data, "test"))
    return [name for name in named["name"] if name.replace(" ", "").isalpha()]


def _file(data: Path, pattern: str) -> Path:
    return next(data.glob(pattern))


def _loaded(bench: Bench, pattern: str) -> Graph:
    graph = bench.db.graph(f"linking-{'-'.join(keys(pattern))}")
    graph.ingest(_file(bench.data, pattern))
    return graph


@click.command(help="Fit the re-ranker, on a graph that is loaded and then dropped.")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    with kgplatform.connect() as db:
        graph = db.graph(new_name())
        graph.ingest(data / "fb15k-237")
        reranker.MODEL.write_text(fit_reranker(graph, webqsp_examples(graph, data, "train")))
        graph.drop()


if __name__ == "__main__":
    main()
