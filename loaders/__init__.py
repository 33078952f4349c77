"""Files to batches of entities and facts, and back. Knows neither Neo4j nor torch."""
