"""Posts with their replies: DailyDialog (Li et al., 2017), or CCM's JSON (Zhou et al., 2018)."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.examples import Example

END_OF_TURN = "__eou__"
TURNS = f".*{END_OF_TURN}"
PAIR = r'\s*\{(?=.*"post")(?=.*"response")'


class _Pair(msgspec.Struct):
    post: str | list[str]
    response: str | list[str]


def turns(content: str, file: str) -> Iterator[Example]:
    """A dialogue a line. Every turn but the first is a reply to the one before."""
    for line in content.split("\n"):
        said = filter(None, (" ".join(turn.split()) for turn in line.split(END_OF_TURN)))
        yield from (Example(post, (reply,)) for post, reply in pairwise(said))


def pairs(content: str, file: str) -> Iterator[Example]:
    for number, line in enumerate(content.split("\n"), 1):
        if not line.strip():
            continue
        try:
            pair = msgspec.json.decode(line, type=_Pair)
        except msgspec.DecodeError as error:
            raise KGPlatformError(
                f"Line {number} of {file} is not a post with its response ({error}). Write one "
                "JSON object a line."
            ) from error
        post, reply = (x if isinstance(x, str) else " ".join(x) for x in (pair.post, pair.response))
        yield Example(post, (reply,))
