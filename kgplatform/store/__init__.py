"""All that talks to Neo4j."""
