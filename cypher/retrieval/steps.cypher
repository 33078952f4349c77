// Where each relation leads from each of the given nodes, in either direction.
//
// $nodes      node numbers
// $cap        the most neighbours to give for one relation in one direction
// $predicted  whether to follow guesses as well as facts
// Returns     steps, each [node, relation, forward, edges, neighbours, confidences], in which only
//             guesses have confidences
//
// Unlike a cap on all of a node's edges, this one never hides a hub's rare relations.
UNWIND $nodes AS number
MATCH (node)-[edge]-(other) WHERE id(node) = number
WITH number, id(other) AS other, edge, startNode(edge) = node AS forward, CASE
  WHEN NOT other:Entity THEN null
  WHEN NOT edge:PREDICTED|REJECTED|HELD_OUT THEN type(edge)
  WHEN edge.relation IS NULL THEN type(edge)
  WHEN edge:PREDICTED AND $predicted THEN edge.relation
END AS relation
WHERE relation IS NOT NULL
WITH number, relation, forward, type(edge) AS type, collect(other) AS others,
     collect(CASE WHEN type(edge) <> relation THEN coalesce(edge.confidence, 0.0) END) AS confidences
RETURN collect(
  [number, relation, forward, size(others), others[..$cap], confidences[..$cap]]
) AS steps
