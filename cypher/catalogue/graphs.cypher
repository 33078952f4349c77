// The catalogue's entry for one graph, or for all.
//
// $name    a graph's name, or null for all
// Returns  a row a graph, by name: entry, its properties; relations, each [id, name, description]
MATCH (graph:KgplatformGraph)
WHERE $name IS NULL OR graph.name = $name
RETURN properties(graph) AS entry, COLLECT {
  MATCH (relation:KgplatformRelation {graph: graph.name})
  RETURN [relation.id, coalesce(relation.name, relation.id), relation.description]
} AS relations
ORDER BY graph.name
