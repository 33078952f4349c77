// Create edges that are known not to exist, from columns of integers.
//
// $heads       node numbers
// $tails       node numbers
// $kinds       positions in the types
// $types       relationship types
// $properties  a map for each of the first edges; the rest have none
//
// The type comes from the row, not straight from a parameter, which early 5.26 releases cached.
UNWIND range(0, size($heads) - 1) AS i
MATCH (head) WHERE id(head) = $heads[i]
MATCH (tail) WHERE id(tail) = $tails[i]
CREATE (head)-[edge:$($types[$kinds[i]])]->(tail)
WITH i, edge WHERE i < size($properties)
SET edge = $properties[i]
