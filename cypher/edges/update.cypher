// Set some properties of edges. A null removes its property.
//
// $rows    list of {edge, properties}
UNWIND $rows AS row
MATCH ()-[edge]->() WHERE id(edge) = row.edge
SET edge += row.properties
