// Wait until nobody else is changing a graph, and keep them out until this transaction ends.
//
// $graph   its name
//
// The node is never committed. The lock is the one that its uniqueness constraint takes, so Neo4j
// frees it as soon as its holder's connection closes.
MERGE (:KgplatformLock {graph: $graph})
