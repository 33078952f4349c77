// Delete edges.
//
// $edges   edge numbers
UNWIND $edges AS number
MATCH ()-[edge]->() WHERE id(edge) = number
DELETE edge
