// Index a property for full-text search.
CREATE FULLTEXT INDEX INDEX_NAME IF NOT EXISTS FOR (node:Entity) ON EACH [node.KEY]
