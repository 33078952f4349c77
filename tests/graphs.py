"""Small graphs to test with, and an independent reading of what Neo4j holds."""

import json

import numpy as np
import pandas as pd

TRIPLE = ["head", "relation", "tail"]


def facts(*rows, columns=()):
    """A frame of facts, each written "head relation tail" or as a tuple."""
    cells = [row.split() if isinstance(row, str) else row for row in rows]
    return pd.DataFrame(cells, columns=[*TRIPLE, *columns], dtype=object)


def guesses(*rows):
    return facts(*rows, columns=["confidence"])


def random_facts(count, entities, relations=4, seed=0):
    random = np.random.default_rng(seed)
    bounds = {"head": ("e", entities), "relation": ("r", relations), "tail": ("e", entities)}
    columns = {
        name: np.char.add(letter, random.integers(bound, size=count).astype(str))
        for name, (letter, bound) in bounds.items()
    }
    return pd.DataFrame(columns).drop_duplicates(ignore_index=True)


def villagers(people=400, seed=0):
    """People who speak the language of their town's country, and who marry each other."""
    random = np.random.default_rng(seed)
    rows = [(f"town{t}", "in_country", f"country{t % 8}") for t in range(40)]
    rows += [(f"country{c}", "official_language", f"language{c}") for c in range(8)]
    for person, town in enumerate(random.integers(40, size=people)):
        rows += [
            (f"person{person}", "lives_in", f"town{town}"),
            (f"person{person}", "citizen_of", f"country{town % 8}"),
            (f"person{person}", "speaks", f"language{town % 8}"),
            (f"person{person}", "married_to", f"person{person ^ 1}"),
        ]
    return facts(*rows)


def triples(frame):
    return set(frame[TRIPLE].itertuples(index=False, name=None))


def stored_edges(db, graph):
    query = f"MATCH (a:`{graph.name}`)-[e]->(b) RETURN a.id, type(e), b.id, properties(e)"
    with db.stream(query) as (_, rows):
        return sorted((tuple(row) for row in rows), key=lambda row: json.dumps(row, sort_keys=True))


def stored_nodes(db, graph):
    with db.stream(f"MATCH (n:`{graph.name}`) RETURN properties(n) ORDER BY n.id") as (_, rows):
        return [properties for (properties,) in rows]


def stored(db, graph):
    return stored_nodes(db, graph), stored_edges(db, graph)
