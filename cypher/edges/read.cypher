// As `triples`, with each edge's number and properties.
//
// $heads   node numbers
// $run     only this run's edges, or null for all
// Returns  type, marks, and the columns heads, tails, edges and properties
UNWIND $heads AS number
MATCH (head)-[edge]->(tail) WHERE id(head) = number AND ($run IS NULL OR edge.run = $run)
RETURN type(edge) AS type,
       CASE WHEN edge:PREDICTED|REJECTED|HELD_OUT
            THEN [edge.relation, edge.split, edge.negative] END AS marks,
       collect(number) AS heads,
       collect(id(tail)) AS tails,
       collect(id(edge)) AS edges,
       collect(properties(edge)) AS properties
