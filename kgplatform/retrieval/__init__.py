"""Parts of a graph, fetched with Cypher and handed over as `Subgraph`s."""
