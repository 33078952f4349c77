"""Remove a graph. The catalogue goes last, so a drop that was killed can be repeated."""

import pyarrow as pa
import pyarrow.compute as pc

from kgplatform import cypher, progress
from kgplatform.store import catalogue, documents, edges, entities, lookup, runs
from kgplatform.store.graph import StoredGraph


def drop(graph: StoredGraph) -> None:
    """Delete a locked graph. An attached one loses only the guesses that nobody accepted."""
    lookup.drop_indexes(graph)
    if graph.has_text:
        _delete(graph.text)
        documents.drop_indexes(graph)
    if graph.attached:
        nodes = entities.all_nodes(graph)
        ours = pa.array([run.id for run in runs.search(graph.connection, graph.name)], pa.string())
        is_guess = pc.field("status").isin(edges.GUESSES) & pc.field("run").isin(ours)
        for found in edges.read_chunks(graph, nodes if len(ours) else []):
            edges.delete(graph, found.filter(is_guess)["edge"].to_pylist())
    else:
        _delete(graph)
    catalogue.forget(graph)


def _delete(graph: StoredGraph) -> None:
    nodes = entities.all_nodes(graph)
    with progress.bar("Dropping", 2 * len(nodes)) as bar:
        for chunk in edges.head_chunks(graph, nodes):
            graph.connection.write(cypher.load("edges/delete_outgoing"), heads=chunk)
            bar.update(len(chunk))
        for chunk in entities.chunks(nodes, edges.WRITE_CHUNK):
            graph.connection.write(cypher.load("entities/delete"), nodes=chunk)
            bar.update(len(chunk))
