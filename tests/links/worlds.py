"""Small seeded graphs whose regularities are known."""

from dataclasses import replace

import numpy as np

from kgplatform.store import periods
from kgplatform.store.snapshot import Snapshot, Vocabulary


def snapshot_of(facts, **parts):
    """A snapshot from lists of (head, relation, tail) ids, which serve as names too."""
    parts = {"facts": facts, **parts}
    rows = [row for part in parts.values() for row in part]
    entities = sorted({end for head, _, tail in rows for end in (head, tail)})
    relations = sorted({relation for _, relation, _ in rows})
    entities, relations = Vocabulary(entities, entities), Vocabulary(relations, relations)
    arrays = {name: numbered(entities, relations, part) for name, part in parts.items()}
    return Snapshot(entities, relations, **arrays)


def numbered(entities, relations, facts):
    rows = {(entities.numbers[h], relations.numbers[r], entities.numbers[t]) for h, r, t in facts}
    return np.array(sorted(rows), np.int64).reshape(-1, 3)


def named(snapshot, triples):
    entities, relations = snapshot.entities.ids, snapshot.relations.ids
    return [(entities[h], relations[r], entities[t]) for h, r, t in np.asarray(triples)]


def towns(people=300, seed=0):
    """Citizenship follows from birthplace, language mostly does, and marriage is mutual."""
    random = np.random.default_rng(seed)
    facts = [(f"town{town}", "lies in", f"land{town % 6}") for town in range(24)]
    for number in range(people):
        person, town = f"person{number}", random.integers(24)
        language = town % 6 if random.random() < 0.8 else random.integers(6)
        facts += [
            (person, "born in", f"town{town}"),
            (person, "citizen of", f"land{town % 6}"),
            (person, "speaks", f"language{language}"),
            (person, "married to", f"person{number ^ 1}"),
            *((person, "likes", f"hobby{hobby}") for hobby in random.choice(20, 2, replace=False)),
        ]
    return facts


def hide(facts, share=0.1, seed=1):
    """The facts that stay, and those that go."""
    gone = np.random.default_rng(seed).random(len(facts)) < share
    return tuple(
        [fact for fact, went in zip(facts, gone, strict=True) if went == side]
        for side in (False, True)
    )


def random_facts(entities, relations, count, seed=0):
    rows = np.random.default_rng(seed).integers([entities, relations, entities], size=(count, 3))
    return [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows]


def lives(people=240, seed=0):
    """Dated facts, as (head, relation, tail, first year, last year).

    One studies from 18 to 22, at the school of that decade; a marriage is mutual; and one returns
    to the same resort.
    """
    random, facts = np.random.default_rng(seed), []
    for number in range(people):
        if number % 2 == 0:
            born, wed = int(random.integers(1902, 1982)), int(random.integers(20, 40))
        person, resort = f"person{number}", f"resort{random.integers(30)}"
        facts += [
            (person, "born in", f"town{random.integers(12)}", born, born),
            (person, "studied at", f"school{(born + 18) // 10}", born + 18, born + 22),
            (person, "married to", f"person{number ^ 1}", born + wed, born + wed + 25),
            *((person, "visited", resort, born + age, born + age) for age in (30, 40)),
        ]
    return facts


def dated_snapshot_of(facts, **parts):
    """As `snapshot_of`, from rows of `lives`. A year may be None."""
    parts = {"facts": facts, **parts}
    plain = snapshot_of(**{name: [row[:3] for row in rows] for name, rows in parts.items()})
    dated = {}
    for name, rows in parts.items():
        triples = [numbered(plain.entities, plain.relations, [row[:3]])[0] for row in rows]
        years = np.array([row[3:] for row in rows], float)
        table = np.column_stack([triples, periods.pack(*periods.encode(10_000 * years).T)])
        dated[f"dated_{name}"] = np.unique(table[table[:, 3] > 0], axis=0)
    return replace(plain, **dated)
