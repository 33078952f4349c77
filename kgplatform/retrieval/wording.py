"""Facts in words."""

from typing import Any

import pandas as pd

from kgplatform.loaders import dates

Record = dict[str, Any]


def records(facts: pd.DataFrame) -> list[Record]:
    """Rows without their empty cells."""
    rows = facts.to_dict("records")
    return [{str(key): cell for key, cell in row.items() if not pd.isna(cell)} for row in rows]


def fact(row: Record) -> str:
    return f"{row['head_name']} | {relation(row)} | {row['tail_name']}"


def relation(row: Record) -> str:
    """An edge's relation, with when it holds and, unless it is a fact, what it is."""
    remarks = [
        f"{word} {dates.spell(row[key])}"
        for word, key in [("from", "start"), ("until", "end")]
        if key in row
    ]
    if row["status"] == "predicted":
        remarks.append(f"predicted, confidence {row.get('confidence', 0):.2f}")
    elif row["status"] != "fact":
        remarks.append("held out")
    return str(row["relation_name"]) + (f" ({', '.join(remarks)})" if remarks else "")


def one_line(text: str) -> str:
    return " ".join(text.split())
