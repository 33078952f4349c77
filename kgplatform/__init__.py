"""A knowledge-graph platform on Neo4j and PyTorch Geometric.

with kgplatform.connect() as db:
    films = db.graph("films")
    films.ingest("films.csv")
    films.enrich()
"""

from typing import TYPE_CHECKING

from kgplatform.errors import KGPlatformError

if TYPE_CHECKING:
    from kgplatform.api.database import Database

__all__ = ["KGPlatformError", "connect"]


def connect(
    uri: str | None = None,
    *,
    user: str = "neo4j",
    password: str | None = None,
    database: str | None = None,
) -> "Database":
    """Use the Neo4j at `uri`, or else at NEO4J_URI, or else the local one.

    Nothing is started or contacted until a method needs the database.
    """
    from kgplatform.api.database import Database  # here, so that `--help` need not load it
    from kgplatform.store.connection import Address

    return Database(Address(uri, user, password, database) if uri else Address.from_environment())
