// What each sentence says, and which entities it mentions.
//
// $sentences  node numbers
// Returns     a row a sentence: sentence, its number; title; text; mentions, each [node, name]
UNWIND $sentences AS number
MATCH (sentence) WHERE id(sentence) = number
RETURN number AS sentence, sentence.title AS title, sentence.text AS text,
       [(sentence)-[:MENTIONS]->(entity) |
        [id(entity), coalesce(toStringOrNull(entity.name), toStringOrNull(entity.id), '')]
       ] AS mentions
