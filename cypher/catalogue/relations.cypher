// What the catalogue knows of a graph's relations. One that has no name goes by its id.
//
// $graph   its name
// Returns  relations: list of [id, name, description]
MATCH (relation:KgplatformRelation {graph: $graph})
RETURN collect([relation.id, coalesce(relation.name, relation.id), relation.description]) AS relations
