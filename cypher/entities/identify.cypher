// As `describe`, for the keys alone, at half the cost.
//
// $nodes   node numbers
// Returns  the columns nodes and ids
UNWIND $nodes AS number
MATCH (node) WHERE id(node) = number
WITH number, CASE WHEN node:Entity THEN toStringOrNull(node.KEY) END AS key
WHERE key IS NOT NULL
RETURN collect(number) AS nodes, collect(key) AS ids
