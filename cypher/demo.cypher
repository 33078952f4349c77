// The demo's guesses, best first.
//
// Returns  a row a guess: head, relation, tail, confidence, reason, head_id, tail_id
MATCH (a:Entity)-[p:PREDICTED]->(b)
RETURN a.name AS head, p.relation AS relation, b.name AS tail, p.confidence AS confidence,
       p.reason AS reason, a.id AS head_id, b.id AS tail_id
ORDER BY confidence DESC, head, tail
