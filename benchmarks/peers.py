"""The usual ways to get a graph into and out of Neo4j."""

import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import neo4j
import pandas as pd

from benchmarks.common import new_name
from kgplatform.api.database import Database
from kgplatform.store.server import LocalServer

BATCH = 10_000


def driver(db: Database) -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        db.server.start()["uri"],
        auth=("neo4j", db.server.password()),
        telemetry_disabled=True,
        notifications_min_severity="OFF",
    )


def unwind_merge(bolt: neo4j.Driver, files: list[Path]) -> None:
    """Batches of maps, and one statement for each type."""
    label = _indexed_label(bolt)
    names = ["head", "relation", "tail"]
    facts = pd.concat(pd.read_csv(file, sep="\t", names=names, dtype=str) for file in files)
    for relation, group in facts.groupby("relation"):
        query = f"""
            UNWIND $rows AS row
            MERGE (head:{label} {{id: row.head}})
            MERGE (tail:{label} {{id: row.tail}})
            MERGE (head)-[:`{relation}`]->(tail)
        """
        for start in range(0, len(group), BATCH):
            bolt.execute_query(
                query, rows=group[["head", "tail"]][start : start + BATCH].to_dict("records")
            )


def load_csv(bolt: neo4j.Driver, file: Path) -> None:
    """At its fastest, which is with CREATE, and so without looking for duplicates."""
    label, folder = _indexed_label(bolt), LocalServer().folder / "import"
    folder.mkdir(exist_ok=True)
    shutil.copy(file, folder)
    with bolt.session() as session:
        session.run(rf"""
            LOAD CSV FROM 'file:///{file.name}' AS row FIELDTERMINATOR '\t'
            CALL (row) {{
              MERGE (head:{label} {{id: row[0]}})
              MERGE (tail:{label} {{id: row[2]}})
              CREATE (head)-[:$(row[1])]->(tail)
            }} IN TRANSACTIONS OF {BATCH} ROWS
        """).consume()


def rdflib_neo4j(bolt: neo4j.Driver, file: Path) -> None:
    import rdflib
    from rdflib_neo4j import HANDLE_VOCAB_URI_STRATEGY, Neo4jStore, Neo4jStoreConfig

    bolt.execute_query(
        "CREATE CONSTRAINT n10s_unique_uri IF NOT EXISTS FOR (r:Resource) REQUIRE r.uri IS UNIQUE"
    )
    config = Neo4jStoreConfig(
        handle_vocab_uri_strategy=HANDLE_VOCAB_URI_STRATEGY.IGNORE, batching=True
    )
    with redirect_stdout(sys.stderr):
        graph = rdflib.Graph(store=Neo4jStore(config=config, neo4j_driver=bolt))
        graph.parse(file, format="nt")
        graph.close(True)


def to_df(bolt: neo4j.Driver, label: str) -> pd.DataFrame:
    query = f"MATCH (a:{label})-[e]->(b) RETURN a.id AS head, type(e) AS relation, b.id AS tail"
    return bolt.execute_query(query, result_transformer_=neo4j.Result.to_df)


def two_hops(bolt: neo4j.Driver, label: str, seed: str) -> set[tuple[str, str, str]]:
    query = f"""
        MATCH (:{label} {{id: $seed}})-[edges*1..2]-()
        WHERE none(edge IN edges WHERE edge:HELD_OUT|PREDICTED|REJECTED)
        UNWIND edges AS edge
        WITH DISTINCT edge
        RETURN startNode(edge).id, type(edge), endNode(edge).id
    """
    return set(map(tuple, bolt.execute_query(query, seed=seed).records))


def _indexed_label(bolt: neo4j.Driver) -> str:
    label = new_name()
    bolt.execute_query(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE")
    return label
