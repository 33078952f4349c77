// The ends of every edge that leaves the given nodes. A few rows of columns travel many times
// faster than a row an edge.
//
// $heads   node numbers
// Returns  a row for each kind of edge: type; marks, which only our own types have;
//          and the columns heads and tails, in which a tail may be outside the graph
UNWIND $heads AS number
MATCH (head)-[edge]->(tail) WHERE id(head) = number
RETURN type(edge) AS type,
       CASE WHEN edge:PREDICTED|REJECTED|HELD_OUT
            THEN edge {.relation, .split, .negative} END AS marks,
       collect(number) AS heads,
       collect(id(tail)) AS tails
