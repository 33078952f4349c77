// How many edges of each kind a graph has.
//
// Returns  a row for each kind: type and marks, as `triples` gives them, and edges
MATCH (:Entity)-[edge]->(:Entity)
RETURN type(edge) AS type,
       CASE WHEN edge:PREDICTED|REJECTED|HELD_OUT
            THEN edge {.relation, .split, .negative} END AS marks,
       count(*) AS edges
