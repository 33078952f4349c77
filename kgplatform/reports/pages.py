"""Render a template to a file. Every value is escaped, and a page may load nothing."""

from pathlib import Path

import jinja2

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("kgplatform.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write(path: Path, template: str, **values: object) -> Path:
    path.write_text(TEMPLATES.get_template(template).render(values), "utf-8")
    return path
