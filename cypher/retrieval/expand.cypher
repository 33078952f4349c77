// One hop: the edges at each of the given nodes, or a sample of them.
//
// $nodes      node numbers
// $cap        the most edges to take at a node
// $scores     a map from relation to how much it is wanted, or null; the best are taken first
// $lottery    three integers below 2^31 that seed the sample, or null if nothing is to be cut
// $outgoing   true or false to follow only edges that leave or enter the node, or null
// $relations  the relations to follow, or null for all
// $also       which of our own types to follow besides facts
// $period     {first, last, vague}: dates in which an edge must hold, or null
// $among      the only nodes to go to, or null
// Returns     as `edges/read`, and the column origins: the node from which each edge was taken
//
// An edge's lot is a hash of its number, so a sample repeats and favours no age of edge.
UNWIND $nodes AS number
MATCH (node) WHERE id(node) = number
CALL (node) {
  MATCH (node)-[edge]-(other:Entity)
  WHERE (NOT edge:PREDICTED|REJECTED|HELD_OUT
         OR edge.relation IS NULL
         OR (type(edge) IN $also AND NOT coalesce(edge.negative, false)))
    AND ($outgoing IS NULL OR node = CASE WHEN $outgoing THEN startNode(edge) ELSE endNode(edge) END)
    AND ($among IS NULL OR id(other) IN $among)
    AND ($relations IS NULL
         OR type(edge) IN $relations
         OR (edge:PREDICTED|HELD_OUT AND edge.relation IN $relations))
    AND ($period IS NULL OR NOT coalesce(
         edge.start > $period.last OR (edge.end < $period.first AND NOT edge.end IN $period.vague),
         false))
  WITH edge, (id(edge) % 2147483647 * $lottery[0] + $lottery[1]) % 2147483647 AS mixed
  RETURN edge
  ORDER BY CASE WHEN $scores IS NOT NULL
                THEN coalesce($scores[type(edge)], $scores[edge.relation], -1.0e300) END DESC,
           mixed * (mixed + $lottery[2]) % 2147483647
  LIMIT $cap
}
RETURN type(edge) AS type,
       CASE WHEN edge:PREDICTED|REJECTED|HELD_OUT
            THEN [edge.relation, edge.split, edge.negative] END AS marks,
       collect(number) AS origins,
       collect(id(startNode(edge))) AS heads,
       collect(id(endNode(edge))) AS tails,
       collect(id(edge)) AS edges,
       collect(properties(edge)) AS properties
