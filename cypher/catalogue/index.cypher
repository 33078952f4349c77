// Index a key. If the user has an index or a constraint on it already, this does nothing.
CREATE INDEX INDEX_NAME IF NOT EXISTS FOR (node:Entity) ON (node.KEY)
