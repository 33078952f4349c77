// Wait, for up to an hour, until new indexes can be used.
CALL db.awaitIndexes(3600)
