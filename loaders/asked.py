"""A file of questions to answer, one a line."""

import re
from pathlib import Path

from kgplatform.errors import KGPlatformError
from kgplatform.loaders.queries import tab_separated
from kgplatform.loaders.questions import read_text

HEADER = re.compile(r"questions?|query", re.IGNORECASE)


def read_questions(path: str | Path) -> list[str]:
    """What follows a tab is left out, so a file of examples will do."""
    cells = (tab_separated(line.strip())[0] for line in read_text(path).split("\n"))
    questions = [cell for cell in cells if cell and not HEADER.fullmatch(cell)]
    if not questions:
        raise KGPlatformError(f"{path} holds no questions. Check that it is the right file.")
    return questions
