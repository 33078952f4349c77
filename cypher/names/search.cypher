// The nodes whose names or aliases best match each of some searches.
//
// $indexes  full-text indexes
// $queries  in Lucene's syntax
// $keys     for each index, the property that it holds beside the aliases
// $top      the most nodes to take from an index for a query
// Returns   a row a query, in order: hits, each [node, name, alias, alias, ...]
UNWIND $queries AS query
RETURN COLLECT {
  UNWIND range(0, size($indexes) - 1) AS i
  CALL db.index.fulltext.queryNodes($indexes[i], query, {limit: $top}) YIELD node
  RETURN [id(node)] + [
    name IN [] + coalesce(node[$keys[i]], []) + coalesce(node.aliases, []) | toString(name)
  ]
} AS hits
