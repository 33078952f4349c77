// As `describe`, for the keys alone, at half the cost.
//
// $nodes   node numbers
// Returns  the columns nodes and ids
MATCH (node) WHERE id(node) IN $nodes
WITH [node IN collect(node) WHERE node:Entity] AS found
RETURN [node IN found | id(node)] AS nodes, [node IN found | toStringOrNull(node.KEY)] AS ids
