"""The most that an input may hold. Each bound is above what the real dumps need."""

LINE_BYTES = 32 << 20
"""Wikidata's largest entities take a few megabytes."""

ID_BYTES = 8000
"""Neo4j cannot index a value over about 8 kB."""

RELATIONS = 60_000
"""Neo4j holds 65,536 relationship types in a database, and never frees one."""
