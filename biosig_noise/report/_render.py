"""Filling a template."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..labels import CLASSES
from ._colors import LABEL_COLORS
from ._words import date_time, duration, path_parts, percent


@cache
def _sources(*names: str) -> Markup:
    """Return scripts or styles as they are. To include them would compile each as a template."""
    folder = files(__package__) / "templates"
    return Markup("\n".join((folder / name).read_text("utf-8") for name in names))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    duration=duration, date_time=date_time, path_parts=path_parts, percent=percent
)
_TEMPLATES.globals.update(classes=CLASSES, colors=LABEL_COLORS, sources=_sources)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, **values: Any) -> str:
    """Return a page in which every value is text, and which can be saved as UTF-8."""
    page = _TEMPLATES.get_template(template).render(values)
    # A file's name that is not valid Unicode reaches Python with lone surrogates in it.
    return page.encode(errors="replace").decode()
