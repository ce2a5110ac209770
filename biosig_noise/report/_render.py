"""Filling a template, and writing numbers as a page shows them."""

from datetime import UTC, datetime, timedelta
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..labels import CLASSES
from ._colors import LABEL_COLORS
from ._tables import iso_offset


def duration(seconds: float) -> str:
    """Write a length of time in its two largest units."""
    if 0 < seconds < 0.1:
        return f"{seconds * 1000:.3g} ms"
    if seconds < 59.95:
        return f"{seconds:.1f}".removesuffix(".0") + " s"
    if seconds < 3599.5:
        parts = zip(divmod(round(seconds), 60), ("min", "s"), strict=True)
    else:
        parts = zip(divmod(round(seconds / 60), 60), ("h", "min"), strict=True)
    return " ".join(f"{count:,} {unit}" for count, unit in parts if count)


def clock(seconds: float) -> str:
    """Write a time since the first sample."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    start = f"{hours}:{minutes:02}" if hours else minutes
    return f"{start}:{tenths / 10:04.1f}".removesuffix(".0")


def date_time(time: datetime) -> str:
    """Write a clock time to the second, with its offset if it has a zone."""
    local = time.replace(tzinfo=None).isoformat(" ", "seconds")
    return f"{local} {iso_offset(time.utcoffset())}".strip()


def pack_start(time: datetime | None) -> dict[str, Any] | None:
    """Return the clock time of a first sample for ``wallClock`` in ``templates/format.js``."""
    if time is None:
        return None
    # As if it were UTC, so that the browser's own zone plays no part.
    since_1970 = time.replace(tzinfo=UTC) - datetime.fromtimestamp(0, UTC)
    return {"ms": since_1970 / timedelta(milliseconds=1), "offset": iso_offset(time.utcoffset())}


def percent(share: float) -> str:
    """Write a share, never rounding a part to all or nothing."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(duration=duration, clock=clock, date_time=date_time, percent=percent)
_TEMPLATES.globals.update(classes=CLASSES, colors=LABEL_COLORS)


def render(template: str, **values: Any) -> str:
    """Return a page in which every value is text, and which can be saved as UTF-8."""
    page = _TEMPLATES.get_template(template).render(values)
    # A file's name that is not valid Unicode reaches Python with lone surrogates in it.
    return page.encode(errors="replace").decode()
