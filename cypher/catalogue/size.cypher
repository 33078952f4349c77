// The nodes of one label and the edges that leave them, from Neo4j's counters, at once.
//
// Returns  nodes, edges
CALL () { MATCH (node:Entity) RETURN count(node) AS nodes }
CALL () { MATCH (:Entity)-[edge]->() RETURN count(edge) AS edges }
RETURN nodes, edges
