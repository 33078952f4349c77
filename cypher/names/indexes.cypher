// The full-text indexes of nodes.
//
// Returns  a row an index: name, labels, keys, and whether it is online
SHOW FULLTEXT INDEXES YIELD name, entityType, labelsOrTypes, properties, state
WHERE entityType = 'NODE'
RETURN name, labelsOrTypes AS labels, properties AS keys, state = 'ONLINE' AS online
