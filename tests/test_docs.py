import re
import shlex
from pathlib import Path

import pytest

from kgplatform.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", main.commands)
def test_every_command_is_documented(name):
    assert re.search(rf"(?m)^\| `{name}[ `]", (ROOT / "docs" / "commands.md").read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_commands_parse_and_links_lead_somewhere(page):
    text = page.read_text()
    for line in re.findall(r"(?m)^kgplatform (?!is |keeps |db )(.*)", text):
        name, *arguments = shlex.split(line, comments=True)
        main.commands[name].make_context(name, arguments)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
