// The shortest paths between pairs of nodes, along edges in either direction.
//
// $pairs      list of [node, node], the two being different
// $limit      the most paths to give for a pair
// $relations  as in `expand`
// $also       as in `expand`
// $period     as in `expand`
// Returns     a row a step of a path, as `edges/read` gives its rows: pair, a position in the
//             pairs; path, a number within the pair; nodes, all of that path's in order
UNWIND range(0, size($pairs) - 1) AS pair
MATCH (source) WHERE id(source) = $pairs[pair][0]
MATCH (target) WHERE id(target) = $pairs[pair][1]
CALL (source, target) {
  MATCH path = allShortestPaths((source)-[*..30]-(target))
  WHERE all(node IN nodes(path) WHERE node:Entity)
    AND all(edge IN relationships(path)
      WHERE (NOT edge:PREDICTED|REJECTED|HELD_OUT
             OR edge.relation IS NULL
             OR (type(edge) IN $also AND NOT coalesce(edge.negative, false)))
        AND ($relations IS NULL
             OR type(edge) IN $relations
             OR (edge:PREDICTED|HELD_OUT AND edge.relation IN $relations))
        AND ($period IS NULL OR NOT coalesce(
             edge.start > $period.last
             OR (edge.end < $period.first AND NOT edge.end IN $period.vague),
             false)))
  WITH path LIMIT $limit
  RETURN collect(path) AS paths
}
UNWIND range(0, size(paths) - 1) AS path
UNWIND relationships(paths[path]) AS edge
RETURN pair, path, [node IN nodes(paths[path]) | id(node)] AS nodes,
       type(edge) AS type,
       CASE WHEN edge:PREDICTED|REJECTED|HELD_OUT
            THEN [edge.relation, edge.split, edge.negative] END AS marks,
       [id(startNode(edge))] AS heads,
       [id(endNode(edge))] AS tails,
       [id(edge)] AS edges,
       [properties(edge)] AS properties
