// Add a graph to the catalogue, or change its entry.
//
// $entry   {name, format, attached, has_text, labels, keys, integer_keys}
MERGE (graph:KgplatformGraph {name: $entry.name})
SET graph += $entry
