"""Fill a template. Whatever is put in is escaped, unless `typeset` has cleaned it."""

import functools
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...checking import show
from ..text import two_decimals
from . import typeset

TEMPLATES = Path(__file__).parent / "templates"


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        points=lambda value: two_decimals(value).replace("-", "−"),
        prose=lambda text: Markup(show.prose(text)),
        finding=lambda finding: Markup(show.finding_html(finding)),
        case=lambda finding: Markup(show.case_html(finding)),
        block=typeset.block,
        inline=typeset.inline,
        passage=typeset.passage,
    )
    return environment


def render(template: str, **values: Any) -> str:
    """Return a template in templates/, filled with these values."""
    return _environment().get_template(template).render(**values)


def encoded(page: str) -> bytes:
    """Return a page in UTF-8, with "?" for any character that cannot be encoded."""
    return page.encode(errors="replace")
