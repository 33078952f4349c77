// Change what the catalogue says of a run.
//
// $id       its id
// $changes  the properties to set
MATCH (run:KgplatformRun {id: $id})
SET run += $changes
