// Add a graph to the catalogue.
//
// $entry   {name, format, attached, labels, keys, integer_keys}
CREATE (graph:KgplatformGraph)
SET graph = $entry
