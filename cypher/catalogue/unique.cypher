// Make a key unique among the nodes of a label, which also indexes it.
CREATE CONSTRAINT INDEX_NAME IF NOT EXISTS FOR (node:Entity) REQUIRE node.KEY IS UNIQUE
