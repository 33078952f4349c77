// The answers to a question: where a path of relations leads from its topic. `ask` hands this to
// the user, so it is written to be read.
//
// $topic      the topic's key
// $steps      list of {relation; forward: from head to tail; avoid: not back to the topic; given:
//             facts that must lead there too, each {label, key, value, relation, forward}}
// $predicted  whether steps follow guesses as well as facts
// $kinds      list of {label, key, prefix}: the graph's nodes, and how their ids are spelt
// Returns     a row an answer: id and name
MATCH (topic:Entity {KEY: $topic})
UNWIND reduce(reached = [topic], step IN $steps | COLLECT {
  UNWIND reached AS here
  MATCH (here)-[edge]-(there)
  WHERE (type(edge) = step.relation OR $predicted AND edge:PREDICTED AND edge.relation = step.relation)
    AND (startNode(edge) = here) = step.forward AND NOT (step.avoid AND there = topic)
    AND any(kind IN $kinds WHERE kind.label IN labels(there))
    AND all(fact IN step.given WHERE EXISTS {
      MATCH (there)-[link]-(other) WHERE fact.label IN labels(other) AND other[fact.key] = fact.value
        AND type(link) = fact.relation AND (startNode(link) = other) = fact.forward })
  RETURN DISTINCT there
}) AS answer
WITH answer, [kind IN $kinds WHERE kind.label IN labels(answer)][0] AS kind
RETURN kind.prefix + answer[kind.key] AS id, coalesce(answer.name, answer[kind.key]) AS name
