// Delete every edge that leaves the given nodes, in transactions of bounded size.
//
// $heads   node numbers
UNWIND $heads AS number
MATCH (head)-[edge]->() WHERE id(head) = number
CALL (edge) { DELETE edge } IN TRANSACTIONS OF 50000 ROWS
