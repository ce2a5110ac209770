"""Filling a template."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..labels import Grade
from ._colors import CLASS_STYLES
from ._words import date_time, decibels, duration, path_parts, percent


@cache
def _sources(*names: str) -> Markup:
    """Return scripts or styles, less indents and lines of comment. They are no templates."""
    text = "\n".join((files(__package__) / "templates" / x).read_text("utf-8") for x in names)
    return Markup(re.sub(r"(?m)^\s*(?://.*\n\s*)*", "", text))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    duration=duration,
    date_time=date_time,
    decibels=decibels,
    path_parts=path_parts,
    percent=percent,
)
_TEMPLATES.globals.update(classes=CLASS_STYLES, grades=list(Grade), sources=_sources)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, **values: Any) -> bytes:
    """Return a page, as UTF-8, in which every value is text."""
    # A file's name that is not valid Unicode reaches Python with lone surrogates in it.
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")
