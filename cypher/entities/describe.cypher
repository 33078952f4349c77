// The keys, names and types of those nodes that have a label and its key.
//
// $nodes   node numbers
// $whole   whether to return all properties too
// Returns  columns: nodes; ids, as the keys spell them; names; types, a list or false; and
//          properties if asked
//
// CASE hides the label from the planner, which would scan it while the graph is tiny.
UNWIND $nodes AS number
MATCH (node) WHERE id(node) = number
WITH number, node, CASE WHEN node:Entity THEN toStringOrNull(node.KEY) END AS key
WHERE key IS NOT NULL
RETURN collect(number) AS nodes,
       collect(key) AS ids,
       collect(coalesce(toStringOrNull(node.name), key)) AS names,
       collect(coalesce(CASE WHEN node.types IS NOT NULL THEN [] + node.types END, false)) AS types,
       collect(CASE WHEN $whole THEN properties(node) END) AS properties
