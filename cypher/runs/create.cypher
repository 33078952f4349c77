// Add a run to the catalogue, unless one has its id.
//
// $entry   its properties
MERGE (run:KgplatformRun {id: $entry.id})
ON CREATE SET run += $entry
