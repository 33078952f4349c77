// Every edge that leaves the given nodes, with its number and its properties.
//
// $heads   node numbers
// $run     only this run's edges, or null for all
// Returns  the columns heads, types, tails, edges and properties
UNWIND $heads AS number
MATCH (head)-[edge]->(tail) WHERE id(head) = number AND ($run IS NULL OR edge.run = $run)
RETURN collect(number) AS heads,
       collect(type(edge)) AS types,
       collect(id(tail)) AS tails,
       collect(id(edge)) AS edges,
       collect(properties(edge)) AS properties
