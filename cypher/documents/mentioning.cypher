// Some of the sentences that mention each entity. Those of its own document come first.
//
// $nodes   node numbers of entities
// $most    the most sentences to give for one
// Returns  sentences: a list of node numbers for each of the nodes, in their order
UNWIND $nodes AS number
RETURN collect(COLLECT {
  MATCH (sentence:Entity)-[:MENTIONS]->(entity) WHERE id(entity) = number
  RETURN id(sentence)
  ORDER BY sentence.title IN [entity.id, entity.name] DESC, sentence.id
  LIMIT $most
}) AS sentences
