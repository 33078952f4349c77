// The keys, names and types of those nodes that have a label.
//
// $nodes   node numbers
// $whole   whether to return all properties too
// Returns  columns: nodes; ids, as the keys spell them, or null; names; types, a list or null; and
//          properties if asked
//
// The list hides the label from the planner, which would scan it while the graph is tiny.
MATCH (node) WHERE id(node) IN $nodes
WITH [node IN collect(node) WHERE node:Entity] AS found
RETURN [node IN found | id(node)] AS nodes,
       [node IN found | toStringOrNull(node.KEY)] AS ids,
       [node IN found | coalesce(toStringOrNull(node.name), toStringOrNull(node.KEY))] AS names,
       [node IN found | [] + node.types] AS types,
       [node IN CASE WHEN $whole THEN found ELSE [] END | properties(node)] AS properties
