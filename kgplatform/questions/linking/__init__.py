"""Joint entity and relation linking: EARL (Dubey et al., 2018).

`names` finds what a question may name, `phrases` cuts it into keyword phrases and types them,
`distances` measures the hops between their candidates, `route` and `reranker` are the two ways to
choose among those, and `linker` runs it all.
"""
