"""A knowledge-graph platform on Neo4j and PyTorch Geometric."""
