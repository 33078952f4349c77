"""One graph, and all that can be done with it."""

from kgplatform.api.contents import ContentsMethods
from kgplatform.api.links import LinkMethods
from kgplatform.api.retrieval import RetrievalMethods


class Graph(ContentsMethods, LinkMethods, RetrievalMethods):
    """A named graph in Neo4j. An entity or a relation may be given by its id or its name."""
