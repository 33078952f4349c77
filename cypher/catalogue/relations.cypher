// What a graph's relations are called.
//
// $graph   its name
// Returns  relations, each [id, name, description]
MATCH (relation:KgplatformRelation {graph: $graph})
RETURN collect([relation.id, coalesce(relation.name, relation.id), relation.description]) AS relations
