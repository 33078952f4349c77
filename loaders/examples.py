"""A text to learn from, whichever file it came from."""

from typing import NamedTuple

Triple = tuple[str, str, str]


class Example(NamedTuple):
    prompt: str
    """A description's title, a post, or a question."""
    texts: tuple[str, ...] = ()
    """Any one of them is right."""
    facts: tuple[Triple, ...] = ()
    """What a description says, in names."""
    entities: tuple[str, ...] = ()
    """Names that a description holds, whether or not they are in its facts."""
    category: str = ""
    passage: str = ""
    """What a question is about."""
