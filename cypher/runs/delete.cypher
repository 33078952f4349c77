// Remove a run from the catalogue.
//
// $id      its id
MATCH (run:KgplatformRun {id: $id})
DELETE run
