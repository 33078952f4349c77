// Index one kind of name, and the aliases, whatever their case and accents.
CREATE FULLTEXT INDEX INDEX_NAME IF NOT EXISTS FOR (node:Entity) ON EACH [node.KEY, node.aliases]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'standard-folding'}}
