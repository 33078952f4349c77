// Record relations' names and descriptions. A null leaves what was known.
//
// $graph      the graph's name
// $relations  list of {id, name, description}
UNWIND $relations AS given
MERGE (relation:KgplatformRelation {key: $graph + ' ' + given.id})
SET relation.graph = $graph,
    relation.id = given.id,
    relation.name = coalesce(given.name, relation.name),
    relation.description = coalesce(given.description, relation.description)
