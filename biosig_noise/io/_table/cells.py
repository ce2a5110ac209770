"""What one cell of text can be."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

Kind = Literal["missing", "number", "time", "text"]
Rows = list[list[str]]

DAY = 86_400
MISSING = ("", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-")
PADDING = " \t\n\xa0'\""
MINUS = "\N{MINUS SIGN}"

NUMBER = re.compile(
    rf"[-+{MINUS}]?(?:(?:\d+(?:\.\d*|,\d+)?|[.,]\d+)(?:[eE][-+]?\d+)?|[iI]nf)", re.A
)
DATE = r"\d{1,4}[-/.](?:\d{1,2}|[A-Za-z]{3})[-/.]\d{1,4}"
# A date, also as programs write one that has no time of day.
BARE_DATE = re.compile(rf"({DATE})(?:[T ]0?0:00(?::00(?:\.0+)?)?(?:Z|[-+][\d:]+)?)?")
COMPACT_DATE = re.compile(  # Such as 20240105103000.004, which has more digits than a float.
    r"^(20\d\d)(0[1-9]|1[0-2])([0-3]\d)[T_ -]?([0-2]\d)([0-5]\d)([0-5]\d)[.,]?(\d*)"
    r"(?:Z|( ?[-+]\d\d:?\d\d))?$"
)
# An offset from UTC, a zone's name, or both: Z, +0100, -03:30, UTC+1, CEST, +01:00[Europe/Rome].
_ZONE = (
    rf"(?: ?(?:Z|[A-Z]{{2,4}}[TCZ]))?(?: ?[-+{MINUS}]\d\d?(?::?\d\d)?)?"
    r"(?: \([A-Z][A-Za-z ]+\)| [A-Z]{3,5}|\[\w+/[\w/-]+\])?"
)
_CLOCK = rf"\d+:\d\d(?::\d\d)?(?:[.,:]\d+)?(?: ?[AaPp][Mm])?{_ZONE}"
_TIME = re.compile(
    rf"\[?(?:{DATE}|(?:{DATE}(?:T|,? +|_)|\d+ days?,? )?{_CLOCK}(?: {DATE})?)\]?", re.A
)
_TIME_WORD = re.compile(r"(date|unix|sys)?time(r|stamp)?s?|elapsed|zeit(stempel)?|temps|t[i]?empo")
_BIRTH = re.compile(r"birth|\bborn|\bdob\b|\bgeb(?:[ou]|\b)|naiss|nacim|nasc")

_SECONDS = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msecs?|millis|millisec(?:ond)?s?": 1e-3,
    r"[u\u00b5\u03bc]s(?:ecs?)?|micros|microsec(?:ond)?s?": 1e-6,
    r"ns|nsecs?|nanos|nanosec(?:ond)?s?": 1e-9,
    r"mins?|minutes?": 60.0,
    r"h|hrs|hours?": 3600.0,
}
_UNIT = re.compile(
    rf"{'|'.join(_SECONDS)}|(?:[mnu\u00b5\u03bc]|milli|micro)?(?:v|volts?|g|siemens)|mmhg|k?pa|%"
    r"|bpm|k?hz|°?c|k?ohms?|a\.? ?u\.?|n\.?u\.?|adc|adu|lsb|counts?|raw|no.?units?"
    r"|m/s(?:ec)?(?:\^?2|²|/s)?|[hm:]+ss(?:[.,:]?[fmsu0]+)?",
    re.I,
)


def cell_at(row: list[str], index: int) -> str:
    """Return a cell, which is empty past the end of its line."""
    return row[index] if index < len(row) else ""


@lru_cache(maxsize=2**15)  # Each cell of a head is asked about many times, and most recur.
def kind_of(cell: str) -> Kind:
    """Tell what a cell without padding holds."""
    if cell in MISSING:
        return "missing"
    if NUMBER.fullmatch(cell):
        return "number"
    return "time" if _TIME.fullmatch(cell) else "text"


def to_float(cell: str) -> float:
    """Return the value of a cell of the kind "number"."""
    return float(cell.replace(",", ".").replace(MINUS, "-"))


def numbers_in(cells: Sequence[str]) -> list[float]:
    """Return the values of those cells that hold numbers."""
    values = {cell: to_float(cell) for cell in set(cells) if kind_of(cell) == "number"}
    return [values[cell] for cell in cells if cell in values]


def words(name: str) -> list[str]:
    """Split a name such as ``timeStamp_ms`` into words in lower case."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()
    return re.findall(r"[^\W\d_]+", re.sub(r"(milli|micro|nano)[-_ ](?=sec)", r"\1", spaced))


def names_time(name: str) -> bool:
    """Tell whether a column's name has a word for time in it."""
    return any(map(_TIME_WORD.fullmatch, words(name)))


def names_birth(text: str) -> bool:
    """Tell whether a line or a column's name speaks of a birth, whose date must reach no result."""
    return bool(_BIRTH.search(" ".join(words(text))))


def seconds_in(unit: str) -> float | None:
    """Return the length of a unit of time, or None for any other word."""
    return next((size for name, size in _SECONDS.items() if re.fullmatch(name, unit, re.I)), None)


def unit_of_time(text: str) -> float | None:
    """Return the seconds in a unit, or in an amount of one, as ``10 ms`` and ``1/8 s`` are."""
    found = re.fullmatch(r"(\d{1,9}(?:[.,]\d+)?(?:e-?\d\d?)?)?(?:/([1-9]\d{0,8}))? ?(\D+)", text)
    if not found or not (unit := DAY if found[3] in ("d", "days") else seconds_in(found[3])):
        return None
    return unit * to_float(found[1] or "1") / int(found[2] or 1) or None


def is_unit(cell: str) -> bool:
    """Tell whether a cell is a common unit, or an amount of one such as ``0.008 sec``."""
    return bool(_UNIT.fullmatch(cell.strip("[]()").lstrip("0123456789., ")))
