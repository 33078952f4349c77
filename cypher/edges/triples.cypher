// The ends and dates of every edge that leaves the given nodes. A few rows of columns travel many
// times faster than a row an edge.
//
// $heads   node numbers
// Returns  a row for each kind of edge: type; marks, which only our own types have; whether it is
//          dated; the columns heads and tails, in which a tail may be outside the graph; and, if
//          dated, dates, each a [start, end]
//
// An attached graph's own `start` may be of any type.
UNWIND $heads AS number
MATCH (head)-[edge]->(tail) WHERE id(head) = number
WITH number, edge, tail, coalesce(edge.start, edge.end) IS :: INTEGER NOT NULL AS dated
RETURN type(edge) AS type,
       CASE WHEN edge:PREDICTED|REJECTED|HELD_OUT
            THEN edge {.relation, .split, .negative} END AS marks,
       dated,
       collect(number) AS heads,
       collect(id(tail)) AS tails,
       collect(CASE WHEN dated
               THEN [edge.start, CASE WHEN edge.end IS :: INTEGER THEN edge.end END] END) AS dates
