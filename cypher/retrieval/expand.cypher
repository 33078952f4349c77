// One hop: the edges at each of the given nodes, or a sample of them.
//
// $nodes    node numbers
// $cap      the most edges to take at a node
// $ranks    null, or a map from relation to its rank; a cap takes rank 0 first
// $lottery  three integers below 2^31 that seed the sample
// $codes    a map from long types to numbers, which are returned in their place
// $details  whether to return properties
// $also     which of our own types to follow besides facts
// $only     null, or a map of conditions, each of which may be null:
//             outgoing   whether an edge must leave the node, or enter it
//             among      the nodes to go to
//             relations  the relations to follow
//             period     {first, last, vague}: the dates in which an edge must hold
// Returns   origins; cut, those that had more edges; and the columns of `edges/read`, each as a
//           list for each origin
//
// A cap keeps the lowest lots. An edge's lot is a hash of its number, so a sample repeats and
// favours no age of edge. ORDER BY would not do: it is charged for a hub's whole list in every row.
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
WITH number, found, size(found) > $cap AS cut
WITH number, found, cut, [
  edge IN CASE WHEN cut THEN found ELSE [] END |
  ((id(edge) % 2147483647 * $lottery[0] + $lottery[1]) % 2147483647 * (id(edge) % 2147483647)
   + $lottery[2]) % 2147483647
  + CASE WHEN $ranks IS NULL THEN 0
         ELSE coalesce($ranks[type(edge)], $ranks[edge.relation], 65536) * 2147483647 END
] AS lots
WITH number, found, cut, lots, CASE WHEN cut THEN COLLECT {
  UNWIND lots AS lot
  RETURN percentileDisc(lot, ($cap - 0.5) / size(lots))
}[0] END AS last
WITH number, cut, CASE
  WHEN cut THEN [i IN range(0, size(lots) - 1) WHERE lots[i] <= last | found[i]][..$cap]
  ELSE found
END AS taken
RETURN collect(number) AS origins,
       collect(CASE WHEN cut THEN number END) AS cut,
       collect([edge IN taken | id(startNode(edge))]) AS heads,
       collect([edge IN taken | coalesce($codes[type(edge)], type(edge))]) AS types,
       collect([edge IN taken | id(endNode(edge))]) AS tails,
       collect([edge IN taken | id(edge)]) AS edges,
       collect(CASE WHEN $details THEN [edge IN taken | properties(edge)] END) AS properties
