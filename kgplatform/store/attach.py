"""Name nodes that are already in Neo4j as a graph, without changing them."""

from collections.abc import Sequence

from kgplatform import cypher
from kgplatform.errors import KGPlatformError
from kgplatform.loaders.contents import Relation
from kgplatform.store import catalogue, edges
from kgplatform.store.connection import Connection
from kgplatform.store.graph import Kind, StoredGraph


def attach(connection: Connection, name: str, nodes: Sequence[str]) -> None:
    """`nodes` are written `Label:key`. Each key gets an index, unless it has one."""
    kinds = tuple(_examine(connection, node) for node in nodes)
    if not kinds or len({kind.label for kind in kinds}) < len(kinds):
        raise KGPlatformError("Name each label once, with its key: --node Person:name.")
    graph = StoredGraph(connection, name, kinds, attached=True)
    with catalogue.creating(connection, name) as existing:
        if existing and existing.kinds != kinds:
            raise KGPlatformError(f"There is already a graph called {name}. Choose another name.")
        for kind in kinds:
            connection.ensure(catalogue.schema_command("index", "attached", kind))
        connection.read(cypher.load("catalogue/await_indexes"))
        catalogue.register(existing or graph)
        catalogue.name_relations(graph, {Relation(sort.relation) for sort in edges.count(graph)})


def _examine(connection: Connection, node: str) -> Kind:
    label, _, key = node.partition(":")
    if not (label and key):
        raise KGPlatformError(f"Write {node!r} as a label and its key, such as Person:name.")
    [(missing, repeated, example, types)] = connection.read(
        Kind(label, key).query("catalogue/check_key")
    )
    faults = []
    if not missing and not types:
        raise KGPlatformError(f"No node has the label {label}. Labels are case-sensitive.")
    if missing:
        faults.append(f"it is missing from {missing:,} of them")
    if repeated:
        faults.append(f"it has {repeated:,} repeated values, such as {example!r}")
    if types not in ([], ["STRING NOT NULL"], ["INTEGER NOT NULL"]):
        faults.append("its values are neither all text nor all integers")
    if faults:
        raise KGPlatformError(
            f"{key} cannot identify the {label} nodes: {', and '.join(faults)}. "
            "Mend them, or choose another key."
        )
    return Kind(label, key, f"{label}:", integer=types == ["INTEGER NOT NULL"])
