// Whether a key can identify the nodes of a label.
//
// Returns  missing: nodes without it; repeated: values that several nodes share; example: one of
//          those; types: the types of its values
MATCH (node:Entity)
WITH node.KEY AS value, count(*) AS nodes
WITH value, nodes, value IS NOT NULL AND nodes > 1 AS shared
RETURN sum(CASE WHEN value IS NULL THEN nodes ELSE 0 END) AS missing,
       count(CASE WHEN shared THEN 1 END) AS repeated,
       min(CASE WHEN shared THEN toStringOrNull(value) END) AS example,
       collect(DISTINCT CASE WHEN value IS NOT NULL THEN valueType(value) END) AS types
