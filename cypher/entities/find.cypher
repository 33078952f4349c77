// The nodes that have the given keys.
//
// $keys    values of the key
// Returns  columns: positions, in the keys given, and nodes
UNWIND range(0, size($keys) - 1) AS position
MATCH (node:Entity {KEY: $keys[position]})
USING INDEX node:Entity(KEY)
RETURN collect(position) AS positions, collect(id(node)) AS nodes
