// The runs of one graph, or of all, oldest first.
//
// $graph   a graph's name, or null for all
// $id      a run's id, or null for all
// Returns  a row a run: entry, its properties
MATCH (run:KgplatformRun)
WHERE ($graph IS NULL OR run.graph = $graph) AND ($id IS NULL OR run.id = $id)
RETURN properties(run) AS entry
ORDER BY run.created, run.id
