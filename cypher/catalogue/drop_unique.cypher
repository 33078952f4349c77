// Remove a constraint that `unique` made.
DROP CONSTRAINT INDEX_NAME IF EXISTS
