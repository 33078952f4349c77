// The catalogue's entry for one graph, or for all.
//
// $name    a graph's name, or null for all
// Returns  a row a graph, by name: entry, its properties
MATCH (graph:KgplatformGraph)
WHERE $name IS NULL OR graph.name = $name
RETURN properties(graph) AS entry
ORDER BY graph.name
