"""Tiny data sets in the publishers' formats, in which every name is made up."""

import csv
import random
from xml.sax.saxutils import escape

WORDINGS = {
    "birthPlace": "{} was born in {}.",
    "employer": "{} works for {}.",
}
THINGS = ["key", "cup", "map", "coin"]
LIKINGS = {"dog": "bone", "cat": "fish", "cow": "grass", "bee": "honey", "ape": "fruit"}


def names(seed):
    draw = random.Random(seed)
    while True:
        yield "".join(draw.choice("bdgklmnprstvz") + draw.choice("aeiou") for _ in range(4)).title()


def webnlg(entries, category="Person"):
    """Each entry is its triples and a text."""
    xml = "".join(
        f'<entry category="{category}" eid="Id{number}">\n<modifiedtripleset>\n'
        + "".join(f"<mtriple>{escape(' | '.join(triple))}</mtriple>\n" for triple in triples)
        + f"</modifiedtripleset>\n<lex>{escape(text)}</lex>\n</entry>\n"
        for number, (triples, text) in enumerate(entries, 1)
    )
    return f"<benchmark>\n<entries>\n{xml}</entries>\n</benchmark>\n"


def people(count, seed):
    name, entries = names(seed), []
    for number in range(count):
        person = next(name)
        relations = [["birthPlace"], ["employer"], ["birthPlace", "employer"]][number % 3]
        triples = [(person, relation, next(name)) for relation in relations]
        entries.append((triples, " ".join(WORDINGS[r].format(h, t) for h, r, t in triples)))
    return entries


def story(finder, loser, thing, finder_first):
    sentences = [f"{finder} found the {thing}.", f"{loser} lost the {thing}."]
    return " ".join(sentences if finder_first else sentences[::-1])


def narrativeqa(folder, **counts):
    name = names(0)
    summaries = [("document_id", "set", "summary")]
    questions = [("document_id", "set", "question", "answer1", "answer2")]
    for split, count in counts.items():
        for number in range(count):
            id, finder, loser, thing = next(name), next(name), next(name), THINGS[number % 4]
            summaries.append((id, split, story(finder, loser, thing, number % 8 < 4)))
            questions.append((id, split, f"Who found the {thing}?", finder, ""))
            questions.append((id, split, f"Who lost the {thing}?", loser, ""))
    for file, rows in [("summaries.csv", summaries), ("qaps.csv", questions)]:
        with (folder / file).open("w", newline="") as out:
            csv.writer(out).writerows(rows)
    return folder
