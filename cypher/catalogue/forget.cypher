// Remove a graph from the catalogue, with its relations' names and its runs.
//
// $graph   its name
MATCH (graph:KgplatformGraph {name: $graph})
CALL () { MATCH (relation:KgplatformRelation {graph: $graph}) DELETE relation }
CALL () { MATCH (run:KgplatformRun {graph: $graph}) DELETE run }
DELETE graph
