"""Fills the pages' templates. Whatever they are given is escaped."""

from typing import Any

import jinja2


def render(template: str, content: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share, digits=0: (
        "–" if share is None else f"{share:.{digits}%}"
    )
    environment.filters["count"] = "{:,}".format
    return environment.get_template(template).render(content)
