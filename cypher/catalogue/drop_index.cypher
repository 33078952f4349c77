// Remove an index that `index` made.
DROP INDEX INDEX_NAME IF EXISTS
