// One hop: the edges at each of the given nodes, or a sample of them.
//
// $nodes    node numbers
// $cap      the most edges to take at a node
// $scores   a map from relation to how much it is wanted; a cap takes the best first
// $lottery  three integers below 2^31 that seed the sample
// $codes    a map from long types to numbers, which are returned in their place
// $also     which of our own types to follow besides facts
// $only     null, or a map of conditions, each of which may be null:
//             outgoing   whether an edge must leave the node, or enter it
//             among      the nodes to go to
//             relations  the relations to follow
//             period     {first, last, vague}: the dates in which an edge must hold
// Returns   origins; cut, those that had more edges; and the columns of `edges/read`, each as a
//           list for each origin
//
// An edge's lot is a hash of its number, so a sample repeats and favours no age of edge.
// CASE stops at its first test that holds, and a null condition never does.
UNWIND $nodes AS number
MATCH (node) WHERE id(node) = number
WITH number, [
  (node)-[edge]-(other)
  WHERE CASE
    WHEN NOT other:Entity THEN false
    WHEN edge:PREDICTED|REJECTED|HELD_OUT AND edge.relation IS NOT NULL
         AND (NOT type(edge) IN $also OR edge.negative) THEN false
    WHEN $only IS NULL THEN true
    WHEN $only.outgoing AND startNode(edge) <> node THEN false
    WHEN NOT $only.outgoing AND endNode(edge) <> node THEN false
    WHEN NOT id(other) IN $only.among THEN false
    WHEN NOT type(edge) IN $only.relations
         AND NOT (edge:PREDICTED|HELD_OUT AND edge.relation IN $only.relations) THEN false
    WHEN edge.start > $only.period.last THEN false
    WHEN edge.end < $only.period.first AND NOT edge.end IN $only.period.vague THEN false
    ELSE true
  END
  | edge
] AS found
WITH number, size(found) > $cap AS cut, CASE WHEN size(found) <= $cap THEN found ELSE COLLECT {
  UNWIND found AS edge
  WITH edge, (id(edge) % 2147483647 * $lottery[0] + $lottery[1]) % 2147483647 AS mixed
  RETURN edge
  ORDER BY CASE WHEN $scores IS NOT NULL
                THEN coalesce($scores[type(edge)], $scores[edge.relation], -1.0e300) END DESC,
           mixed * (mixed + $lottery[2]) % 2147483647
  LIMIT $cap
} END AS taken
RETURN collect(number) AS origins,
       collect(CASE WHEN cut THEN number END) AS cut,
       collect([edge IN taken | id(startNode(edge))]) AS heads,
       collect([edge IN taken | coalesce($codes[type(edge)], type(edge))]) AS types,
       collect([edge IN taken | id(endNode(edge))]) AS tails,
       collect([edge IN taken | id(edge)]) AS edges,
       collect([edge IN taken | properties(edge)]) AS properties
