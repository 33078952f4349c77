// The numbers of all of a graph's nodes. A node's number is Neo4j's, which reuses it after a
// deletion: it serves within one operation and is never saved.
//
// Returns  nodes
MATCH (node:Entity)
RETURN collect(id(node)) AS nodes
