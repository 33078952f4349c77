// The shortest paths between pairs of nodes, along edges in either direction.
//
// $pairs   list of [node, node], the two being different
// $limit   the most paths to give for a pair
// $also    as in `expand`
// $only    as in `expand`, with relations and period alone
// Returns  cut: whether some pair has more; nodes, and the columns of `edges/read`, each as a
//          list for each path
UNWIND $pairs AS pair
MATCH (source) WHERE id(source) = pair[0]
MATCH (target) WHERE id(target) = pair[1]
WITH COLLECT {
  MATCH path = allShortestPaths((source)-[*..30]-(target))
  WHERE all(node IN nodes(path) WHERE node:Entity)
    AND all(edge IN relationships(path) WHERE CASE
      WHEN edge:PREDICTED|REJECTED|HELD_OUT AND edge.relation IS NOT NULL
           AND (NOT type(edge) IN $also OR edge.negative) THEN false
      WHEN NOT type(edge) IN $only.relations
           AND NOT (edge:PREDICTED|HELD_OUT AND edge.relation IN $only.relations) THEN false
      WHEN edge.start > $only.period.last THEN false
      WHEN edge.end < $only.period.first AND NOT edge.end IN $only.period.vague THEN false
      ELSE true
    END)
  RETURN path LIMIT $limit + 1
} AS found
UNWIND found[..$limit] AS path
WITH size(found) > $limit AS cut, nodes(path) AS nodes, relationships(path) AS taken
RETURN coalesce(max(cut), false) AS cut,
       collect([node IN nodes | id(node)]) AS nodes,
       collect([edge IN taken | id(startNode(edge))]) AS heads,
       collect([edge IN taken | type(edge)]) AS types,
       collect([edge IN taken | id(endNode(edge))]) AS tails,
       collect([edge IN taken | id(edge)]) AS edges,
       collect([edge IN taken | properties(edge)]) AS properties
