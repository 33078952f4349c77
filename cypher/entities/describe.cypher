// The keys, names and types of those nodes that have a label.
//
// $nodes   node numbers
// $label   the label
// $key     the property that identifies its nodes
// $whole   whether to return all properties too
// Returns  columns of equal length: nodes, keys, names, types, and properties if asked
UNWIND $nodes AS number
MATCH (node) WHERE id(node) = number
WITH number, node, toStringOrNull(node[$key]) AS key
WHERE key IS NOT NULL AND $label IN labels(node)
RETURN collect(number) AS nodes,
       collect(key) AS keys,
       collect(coalesce(toStringOrNull(node.name), key)) AS names,
       collect([] + coalesce(node.types, [])) AS types,
       collect(CASE WHEN $whole THEN properties(node) END) AS properties
