// Set some properties of entities, and leave the others.
//
// $rows    list of {node, properties}
UNWIND $rows AS row
MATCH (node) WHERE id(node) = row.node
SET node += row.properties
