"""The driver's values as plain Python ones, which print in Cypher's own notation."""

import json
from typing import Any

from neo4j import graph, spatial, time


class Node(dict[str, Any]):
    """`labels` and `properties`."""

    def __str__(self) -> str:
        return f"({''.join(f':{label}' for label in self['labels'])}{_map(self['properties'])})"


class Relationship(dict[str, Any]):
    """`type` and `properties`."""

    def __str__(self) -> str:
        return f"[:{self['type']}{_map(self['properties'])}]"


class Path(dict[str, Any]):
    """`nodes`, and the `relationships` between them, each `forward` or not."""

    def __str__(self) -> str:
        steps = (
            f"-{edge}->{node}" if edge["forward"] else f"<-{edge}-{node}"
            for edge, node in zip(self["relationships"], self["nodes"][1:], strict=True)
        )
        return f"{self['nodes'][0]}{''.join(steps)}"


def plain(value: Any) -> Any:
    match value:
        case str() | int() | float() | None:
            return value
        case list():
            return [plain(item) for item in value]
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case graph.Node():
            return Node(labels=sorted(value.labels), properties=plain(dict(value)))
        case graph.Relationship():
            return Relationship(type=value.type, properties=plain(dict(value)))
        case graph.Path():
            edges = [
                Relationship(plain(edge), forward=edge.start_node == node)
                for edge, node in zip(value.relationships, value.nodes, strict=False)
            ]
            return Path(nodes=plain(list(value.nodes)), relationships=edges)
        case time.Date() | time.Time() | time.DateTime():
            return value.to_native()
        case time.Duration():
            return value.iso_format()
        case spatial.Point():
            return {"srid": value.srid, **dict(zip("xyz", value, strict=False))}
    return value


def literal(value: Any) -> str:
    """A plain value, much as Cypher would write it."""
    match value:
        case Node() | Relationship() | Path():
            return str(value)
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case dict():
            return _map(value).strip() or "{}"
        case str() | bool() | None:
            return json.dumps(value, ensure_ascii=False)
    return str(value)


def _map(properties: dict[str, Any]) -> str:
    pairs = ", ".join(f"{key}: {literal(value)}" for key, value in sorted(properties.items()))
    return f" {{{pairs}}}" if pairs else ""
