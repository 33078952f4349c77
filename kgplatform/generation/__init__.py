"""Text from the graph: descriptions, replies, and answers about a passage.

The three models share a `vocabulary`, a `decoder`, a `search` and their `training`. None of those
talks to Neo4j: `profile`, `concepts` and `commonsense` fetch what a model is given.
"""
