// How many edges each of the given nodes has.
//
// $nodes   node numbers
// Returns  the columns nodes and degrees
//
// Edges of every kind count, guesses too, since Neo4j has that number without reading them.
UNWIND $nodes AS number
MATCH (node) WHERE id(node) = number
RETURN collect(number) AS nodes, collect(COUNT { (node)--() }) AS degrees
