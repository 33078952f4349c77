// Create entities that are known not to exist.
//
// $properties  a map an entity, its key included
// Returns      nodes, in the same order
UNWIND $properties AS properties
CREATE (node:Entity)
SET node = properties
RETURN collect(id(node)) AS nodes
