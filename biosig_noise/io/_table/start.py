"""The clock time that a table states, in a cell or in the lines above it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from .._clock import read_time
from .cells import COMPACT_DATE, DATE, DAY, MINUS, names_birth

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
_PERSON_HEADING = re.compile(r"\W*(?:patient|subject|participant)(?: \w+)?\W*", re.I)
# An Apple Watch translates its keys. Only the recording's time has an offset, from 2018 on.
_APPLE_TIME = re.compile(r"20(?:1[89]|[2-9]\d)-\d\d-\d\d (?!00:00:00)\d\d:\d\d:\d\d [-+]\d{4}")


def time_in_text(text: str) -> datetime | None:
    """Return the time in a text with one date and one time of day, if it has only one reading."""
    text = COMPACT_DATE.sub(r"\1-\2-\3 \4:\5:\6.\g<7>0\8", text).replace(MINUS, "-")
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


def names_start(name: str) -> bool:
    """Tell whether a column's name says that it holds the start, or the time of its rows."""
    return bool(re.fullmatch(f"{_START_KEY}|{_VAGUE_KEY}|timestamp", name, re.I))


def stated_start(lines: list[str]) -> datetime | None:
    """Return the start that the lines above a table state under a key which says that it is one."""
    # A birth date stands on the line of its key or, where that has no value, on the next.
    lines = [
        line
        for above, line in zip(["", *lines], lines, strict=False)
        if not names_birth(line)
        and (not names_birth(above) or re.search(r"\d", above) or re.search(_START_KEY, line, re.I))
    ]
    # Under a heading for the person, a bare date may as well be theirs.
    lines = [
        line
        for above, line in zip(["", *lines], lines, strict=False)
        if not (_PERSON_HEADING.fullmatch(above) and re.match(r"\W*date\b", line, re.I))
    ]
    # Movesense's logger creates its file as it starts.
    sure = _START_KEY + "|created" * any("Movesense" in line for line in lines)
    for key in (sure, f"{sure}|{_VAGUE_KEY}"):
        setting = rf"""(?:^|[,;{{\t])[#%/ "']*(?:{key})( ?\(utc\))?[\s"',;:=|]+({_VALUE})"""
        found = [match for line in lines for match in re.finditer(setting, line, re.I)]
        text = " ".join(dict.fromkeys(x[2] + " UTC" * bool(x[1]) for x in found))
        with suppress(ValueError):
            return time_in_count(float(text))
        # Midnight is how programs write a date that has no time of day.
        if (start := time_in_text(text)) and (key == sure or start.time() != time()):
            return start
    text = "\n".join(lines)
    found_by_form = {*_APPLE_TIME.findall(text)} if re.search(r"Watch\d", text) else set()
    return time_in_text(found_by_form.pop()) if len(found_by_form) == 1 else None
