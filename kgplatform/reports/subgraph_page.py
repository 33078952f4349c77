"""A subgraph as a file: a drawing to explore, a table, or text."""

from pathlib import Path

import networkx

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.frames import write_csv
from kgplatform.reports import pages
from kgplatform.retrieval import wording
from kgplatform.retrieval.subgraph import Subgraph

MOST_ENTITIES = 300  # more cannot be told apart in a drawing


def save(subgraph: Subgraph, path: Path) -> None:
    match path.suffix.lower():
        case ".html" | ".htm":
            _draw(subgraph, path)
        case ".csv":
            write_csv(subgraph.facts, path)
        case ".txt":
            path.write_text(subgraph.to_text() + "\n", "utf-8")
        case _:
            raise KGPlatformError(
                f"Cannot tell how to write {path}. End it with .html, .csv or .txt."
            )


def _draw(whole: Subgraph, path: Path) -> None:
    drawn = whole.prune(MOST_ENTITIES)
    numbers = {id: number for number, id in enumerate(drawn.entities)}
    edges = [
        {
            "head": numbers[row["head"]],
            "tail": numbers[row["tail"]],
            "label": wording.relation(row),
            "status": row["status"],
            "reason": row.get("reason", ""),
        }
        for row in wording.records(drawn.facts)
    ]
    outline = networkx.empty_graph(len(numbers))
    outline.add_edges_from((edge["head"], edge["tail"]) for edge in edges)
    places = (
        networkx.kamada_kawai_layout(outline)
        if networkx.is_connected(outline)
        else networkx.spring_layout(outline, seed=0)
    )
    seeds = set(drawn.seeds)
    nodes = [
        {"id": id, "name": name, "seed": id in seeds, "at": places[numbers[id]].round(4).tolist()}
        for id, name in zip(drawn.entities, drawn.names, strict=True)
    ]
    title = ", ".join(str(node["name"]) for node in nodes if node["seed"])
    pages.write(path, "subgraph.html", title=title, whole=whole, nodes=nodes, edges=edges)
