// Delete nodes, and any edges that they still have.
//
// $nodes   node numbers
UNWIND $nodes AS number
MATCH (node) WHERE id(node) = number
DETACH DELETE node
