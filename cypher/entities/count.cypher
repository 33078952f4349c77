// How many nodes a graph has.
//
// Returns  nodes
MATCH (node:Entity)
RETURN count(node) AS nodes
