// Note that a graph is changing. Every change to it does so in its own transaction, so this also
// waits for the last commit of a writer that has died.
//
// $graph   its name
MATCH (graph:KgplatformGraph {name: $graph})
SET graph.changed = toString(datetime())
