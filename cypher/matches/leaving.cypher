// The matches that lead out of a graph: guessed, accepted, rejected, or made with Cypher.
//
// Returns  the columns of `edges/read`
MATCH (head:Entity)-[edge:SAME_AS|PREDICTED|REJECTED]->(tail)
WHERE (edge:SAME_AS OR edge.relation = 'SAME_AS') AND NOT tail:Entity
RETURN collect(id(head)) AS heads,
       collect(type(edge)) AS types,
       collect(id(tail)) AS tails,
       collect(id(edge)) AS edges,
       collect(properties(edge)) AS properties
