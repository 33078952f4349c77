// The nodes of one label whose name or alias is one of the given texts, in any case.
// One pass over the label serves all the texts.
//
// $texts   in lower case
// Returns  a row a match: text, node
MATCH (node:Entity)
UNWIND [coalesce(node.name, node.KEY)] + coalesce(node.aliases, []) AS name
WITH node, toLower(toStringOrNull(name)) AS text
WHERE text IN $texts
RETURN DISTINCT text, id(node) AS node
