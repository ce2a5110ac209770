"""The clock time that a table states, in a cell or in the lines above it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from .._clock import read_time
from .cells import COMPACT_DATE, DATE, DAY, names_birth

UNIX_SECONDS = (1e9, 2.2e9)  # The years 2001 to 2039.
SPREADSHEET_DAYS = (36_526, 51_500)  # The years 2000 to 2040.
SPREADSHEET_EPOCH = datetime(1899, 12, 30)

# Each epoch, a unit in seconds, and the counts that are likely to be in it.
_EPOCHS: list[tuple[datetime, float, float, float]] = [
    *(
        (datetime(1970, 1, 1, tzinfo=UTC), unit, UNIX_SECONDS[0] / unit, UNIX_SECONDS[1] / unit)
        for unit in (1, 1e-3, 1e-6, 1e-9)
    ),
    (SPREADSHEET_EPOCH, DAY, *SPREADSHEET_DAYS),
]
# Polar counts nanoseconds from 2000, and GPS seconds from 1980.
_OTHER_EPOCH = re.compile(r"sensor.*\bns\b|gps|uptime|boot", re.I)

_TIME = (
    r"(\d\d?):(\d\d?)(?::(\d\d?)(?:[.,](\d+)|:(\d{1,3}))?)?(?![\d.:])(?: ?([ap])m)?"
    r"(?: ?(z|utc|gmt)\b)?(?: ?([-+]\d\d?):?(\d\d)?\b)?"
)
_VALUE = rf"(?:{DATE})(?:[T_, \t;]+{_TIME})?|{_TIME}(?: {DATE})?|\d{{10,19}}(?:\.\d+)?"
# Only listed keys count, since a preamble also dates a birth, an export or a calibration.
_START_KEY = (
    r"(?:(?:recording|measurement|session|acquisition)[ _])?start(?:ed)?"
    r"(?:[ _]?date)?(?:[ _/]?time(?:stamp)?)?(?: at| on)?|record(?:ed|ing)(?:[ _](?:date|on|at))?"
)
_VAGUE_KEY = r"date(?:[ _/]?time)?|time"
# Apple translates its keys, and Movesense's says when the file was opened.
_DEVICE = re.compile(r"Watch\d|Movesense")


def time_in_text(text: str) -> datetime | None:
    """Return the time in a text with one date and one time of day, if it has only one reading."""
    text = COMPACT_DATE.sub(r"\1-\2-\3 \4:\5:\6.\g<7>0", text)
    dates = re.findall(rf"(?<![\d:.])(?:{DATE})", text)
    times = re.findall(_TIME, text.replace(dates[0], " "), re.I) if len(dates) == 1 else []
    if len(times) != 1:
        return None
    hour, minute, second, fraction, ms, half, utc, zone_hours, zone_minutes = times[0]
    if half:
        hour = int(hour) % 12 + 12 * (half in "pP")
    zone = f"{zone_hours[0]}{zone_hours[1:]:0>2}{zone_minutes:0>2}" if zone_hours else utc and "Z"
    date = re.sub("[/.]", "-", dates[0])
    written = f"{date} {hour}:{minute}:{second or 0}.{(fraction or ms.zfill(3))[:6]}{zone}"
    # With a year of two digits, not even its place is known.
    orders = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y")
    readings = {read_time(written, f"{x} %H:%M:%S.%f{zone and '%z'}") for x in orders} - {None}
    return readings.pop() if len(readings) == 1 else None


def time_in_count(count: float, unit: float | None = None, title: str = "") -> datetime | None:
    """Return the time that a Unix time or a spreadsheet's day is, if it steps by about `unit` s."""
    for epoch, size, low, high in [] if _OTHER_EPOCH.search(title) else _EPOCHS:
        # A counter of uptime may be as large, but then steps in another unit.
        if low < count < high and (unit is None or 0.2 < unit / size < 5):
            return epoch + timedelta(seconds=count * size)
    return None


def stated_start(lines: list[str]) -> datetime | None:
    """Return the one start that the lines above a table state, whole or as a date and a time."""
    lines = [line for line in lines if not names_birth(line)]
    for key in (_START_KEY, f"{_START_KEY}|{_VAGUE_KEY}"):
        setting = rf"""(?:^|[,;{{\t])[#%/ "']*(?:{key})( ?\(utc\))?[\s"',;:=|]+({_VALUE})"""
        found = [match for line in lines for match in re.finditer(setting, line, re.I)]
        text = " ".join(dict.fromkeys(x[2] + " UTC" * bool(x[1]) for x in found))
        with suppress(ValueError):
            return time_in_count(float(text))
        if start := time_in_text(text):
            return start
    is_device = any(map(_DEVICE.search, lines))
    starts = {
        time_in_text(match[0])
        for line in lines
        if (match := (re.search if is_device else re.match)(_VALUE, line.lstrip('#% "'), re.I))
    } - {None}
    return starts.pop() if len(starts) == 1 else None
