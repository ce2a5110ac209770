"""Columns that tell the time of each row: finding them, and their values in seconds."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._validation import Floats
from .cells import DATE, PADDING, kind_of, seconds_in, to_float, words
from .header import UNIX_SECONDS
from .layout import Layout

DAY = 86_400
UNITS = (1.0, 1e-3, 1e-6, 1e-9, 60.0)

_TIME_WORD = re.compile(r"(date|unix|sys)?time(stamp)?s?|elapsed|zeit(stempel)?|temps|t[i]?empo")
_VAGUE_WORDS = {"t", "ts", "epoch", "unix", "utc", "clock", "date"}
_COUNTER_WORDS = {"sample", "samples", "index", "idx", "n", "no", "nr", "number", "num", "unnamed"}
_COUNTER_WORDS |= {"interval", "counter", "count", "frame", "row", "id"}
_TIME_OF_DAY = (
    r"(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>\d\d)(?:[.,](?P<fraction>\d+)|:(?P<ms>\d{1,3}))?"
    r" ?(?P<half>[AaPp](?=[Mm]))?"
)


@dataclass(frozen=True)
class Clock:
    """A column of times, or one that counts the samples."""

    column: int
    unit: float | None  # In seconds, where the column's name or values settle it.
    is_named: bool  # Else it only rises, and may yet be something else.
    unevenness: float


def find_clocks(layout: Layout) -> list[Clock]:
    """Return the columns that hold times, the most telling one first."""
    clocks = []
    for index, kind in enumerate(layout.kinds):
        if kind == "time":
            times = parse_times(pd.Series(layout.columns[index], dtype=object))
            if np.isfinite(times).any():
                clocks.append(Clock(index, 1.0, True, _unevenness(times)))
        elif kind == "number" and (clock := _numeric_clock(layout, index)):
            clocks.append(clock)
    return sorted(clocks, key=lambda x: (x.unit is None, not x.is_named, round(x.unevenness, 2)))


def unit_of_bare_times(first: float, period: float) -> float | None:
    """Return the one unit in which times without any can be those of an ECG or PPG."""
    for unit in UNITS[:4]:
        if UNIX_SECONDS[0] < first * unit < UNIX_SECONDS[1] and 1e-5 < period * unit <= 1.01:
            return unit
    # As milliseconds these would be over 10 kHz. A step of 1 or 4 could be ms, or count samples.
    return 1.0 if 1 / 5001 < period < 1 / 10.5 else None


def parse_times(cells: Any) -> Floats:
    """Return dates or times of day as seconds from any origin, with NaN where they are neither."""
    first = cells.dropna().iloc[:1].str.strip(PADDING + "[]")
    if first.str.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+][\d:]+)?$").all():
        text = cells if first.equals(cells[first.index]) else cells.str.strip(PADDING + "[]")
        dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        return (dates - dates.min()).dt.total_seconds().to_numpy(np.float64)

    parts = cells.str.extract(_TIME_OF_DAY)
    hours, minutes, seconds, ms = (parts[x].astype(np.float64) for x in ("h", "m", "s", "ms"))
    fraction = ("0." + parts["fraction"].fillna("0").astype(str)).astype(np.float64)
    # A bare 10:30 may be hours and minutes, or minutes and seconds.
    minutes = minutes.where(hours.notna().any() | parts["fraction"].notna().any() | minutes.isna())
    hours = hours.where(parts["half"].isna(), hours % 12 + 12 * parts["half"].isin(["P", "p"]))
    seconds += 3600 * hours.fillna(0) + 60 * minutes + fraction + ms.fillna(0) / 1000
    dates = cells.str.extract(f"({DATE})")[0]
    if dates.notna().any():
        return (seconds + DAY * _days(dates)).to_numpy(np.float64)
    past_midnight = seconds.ffill().diff() < 3600 - DAY
    return (seconds + DAY * past_midnight.cumsum()).to_numpy(np.float64)


def fill_times(times: Floats) -> Floats:
    """Give the rows without a time one, at the usual pace after the last row that has one."""
    timed = np.flatnonzero(~np.isnan(times))
    if len(timed) < 2:
        return np.zeros(len(times))
    pace = np.median(np.diff(times[timed]) / np.diff(timed))
    rows = np.arange(len(times))
    last = np.searchsorted(timed, rows, side="right") - 1
    filled = times[timed[last]] + pace * (rows - timed[last])
    return np.where(
        np.isnan(times), np.minimum(filled, np.append(times[timed], np.inf)[last + 1]), times
    )


def _days(dates: Any) -> Floats:
    """Count days. Of the readings of 01/02/24, only the true one makes the next day follow."""
    codes, texts = pd.factorize(dates)
    if len(texts) == 1:
        return np.where(codes < 0, np.nan, 0.0)
    texts = texts.str.replace("[/.]", "-", regex=True)
    orders = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y")
    parsed = [pd.to_datetime(texts, format=order, errors="coerce") for order in orders]
    readings = [np.asarray((days - days.min()).days, np.float64) for days in parsed]
    best = min(readings, key=lambda days: (np.isnan(days).sum(), np.nansum(days)))
    return np.append(best, np.nan)[codes]


def _numeric_clock(layout: Layout, index: int) -> Clock | None:
    name = words(layout.header.names[index])
    values = np.array([to_float(x) for x in layout.columns[index] if kind_of(x) == "number"])
    values = values[np.abs(values) < 1e30]
    steps = np.diff(values)
    rises = len(steps) > 0 and values[-1] > values[0] and np.mean(steps >= 0) > 0.9
    says_time = any(map(_TIME_WORD.fullmatch, name))
    hints_at_time = bool(name) and all(x in _VAGUE_WORDS or seconds_in(x) for x in name)
    if (says_time and index == 0) or ((says_time or hints_at_time) and rises):
        stated = [*name, *words(layout.header.units[index])]
        unit = next(filter(None, map(seconds_in, reversed(stated))), None)
        return Clock(index, unit, True, _unevenness(values))
    may_count = {*name} <= _COUNTER_WORDS and index == 0 and layout.kinds.count("number") > 1
    if may_count and rises and (bool(name) or len(steps) >= 4) and (steps > 0).all():
        return Clock(index, None, False, _unevenness(values))
    return None


def _unevenness(times: Floats) -> float:
    steps = np.diff(times[np.isfinite(times)])
    return float(steps.std() / steps.mean()) if steps.sum() > 0 else np.inf
