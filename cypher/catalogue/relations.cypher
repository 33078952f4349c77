// What the catalogue knows of a graph's relations.
//
// $graph   its name
// Returns  a row a relation: id, name, description
MATCH (relation:KgplatformRelation {graph: $graph})
RETURN relation.id AS id, relation.name AS name, relation.description AS description
