"""Columns that tell the time of each row: finding them, their unit, and the rate they give.

Files, DataFrames, a Series' index and `windows_from_table` all go by `find_clock` and `lay_out`.
"""

import re
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..._validation import Floats, check_fs, rates_agree
from .._clock import read_time
from .._source import matching
from .cells import (
    BARE_DATE,
    COMPACT_DATE,
    DATE,
    DAY,
    MINUS,
    PADDING,
    names_time,
    seconds_in,
    unit_of_time,
    words,
)
from .layout import Layout
from .start import SPREADSHEET_DAYS, UNIX_SECONDS
from .timeline import BackwardsError, Timeline, counted_timeline, find_timeline

TIME_OF_DAY = "hhmmss"

# The last are Windows' ticks, and those of the crystal in most wearables.
UNITS = (1.0, 1e-3, 1e-6, 1e-9, 60.0, 3600.0, float(DAY), 1e-7, 1 / 32_768)
# From here on, a rate may as well be a sixtieth of it, timed in minutes. Devices have these.
AMBIGUOUS_RATE, USUAL_RATES = 590, (700, 720, 800, 1000, 1024, 2000, 2048, 2500, 4000, 4096, 5000)

_SIGNAL_WORDS = {"ecg", "ekg", "ppg"}
_VAGUE_WORDS = {"t", "tm", "ts", "epoch", "unix", "utc", "clock", "date"}
_COUNTER_WORDS = {"sample", "samples", "index", "idx", "n", "no", "nr", "number", "num", "unnamed"}
_COUNTER_WORDS |= {"interval", "counter", "count", "frame", "row", "id", "seq", "nseq", "sequence"}
_COUNTER_WORDS |= {"v"}  # R's name for any column.
_TIME_OF_DAY = (
    r"(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>\d\d)(?:[.,](?P<fraction>\d+)|:(?P<ms>\d{1,3}))?"
    r" ?(?P<half>[AaPp](?=[Mm]))?"
)
_AFTER_TIME = r"\d:\d\d(?::\d\d)?(?:[.,:]\d+)?(?: ?[AaPp][Mm])?(.*)"
_OFFSET = re.compile(rf" ?(?:[A-Z]{{3,5}} ?)?([-+{MINUS}])(\d\d?):?(\d\d)?(?!\d)")
_SUMMER_TIME = re.compile(r"\b(?:[A-Z]{1,2}DT|[CEW]EST|BST|MESZ)\b")
_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[-+]\d\d(:?\d\d)?)?$"


@dataclass(frozen=True)
class Timing:
    """What a user says of a recording's times, where its file does not.

    These are the readers' `fs`, `time_column`, `time_unit` and `reject_by_annotation`, checked.
    """

    fs: float | None = None
    column: str | int | None = None
    unit: str | None = None
    reject_by_annotation: bool = True

    def __post_init__(self) -> None:
        if self.fs is not None:
            object.__setattr__(self, "fs", check_fs(self.fs))
        if isinstance(self.column, Integral) and not isinstance(self.column, bool):
            object.__setattr__(self, "column", int(self.column))
        elif not isinstance(self.column, str | None):
            raise TypeError(f"time_column must be a name or an index; got {self.column!r}.")
        if self.unit not in (None, TIME_OF_DAY) and not self.seconds:
            raise ValueError(
                "time_unit must be 's', 'ms', 'us', 'ns', 'min', 'h', 'days', an amount of one "
                f"such as '1/32768 s', or '{TIME_OF_DAY}'; got {self.unit!r}."
            )

    @property
    def seconds(self) -> float | None:
        """The length of the unit, if one is given."""
        return unit_of_time(self.unit) if isinstance(self.unit, str) else None


@dataclass(frozen=True)
class Clock:
    """A column of times, or one that counts the samples."""

    column: int
    title: str
    unit: float | None  # In seconds, where the column's name or values settle it.
    is_named: bool  # If False, it is taken for a clock only because it rises.
    unevenness: float
    cycle: int | None = None  # The count at which it starts again from 0.
    is_time_of_day: bool = False  # Whether it is said to hold numbers like HHMMSS.fff.


def find_clocks(layout: Layout) -> list[Clock]:
    """Return the columns that hold times, the most reliable first."""
    header, clocks = layout.header, []
    # Beside samples that read as text, such as (0.5), the times must not pass for the signal.
    has_company = sum(kind in ("number", "text") for kind in layout.kinds) > 1
    for index, kind in enumerate(layout.kinds):
        if kind in ("number", "time") and not layout.dates_birth(index):
            written = header.written[index]
            name = written if names_time(written) else header.names[index]
            head = layout.columns[index] if kind == "time" else layout.numbers(index)
            clocks.append(find_clock(index, name, head, header.units[index], has_company))
    return ranked(clocks)


def find_clock(
    column: int, title: str, head: Floats | list[str], unit: str = "", has_company: bool = True
) -> Clock | None:
    """Tell by its name and its first cells whether a column holds times, or counts the samples."""
    if isinstance(head, list):  # Dates, or times of day.
        times = parse_times(pd.Series(head, dtype=object))
        if not np.isfinite(times).any() or all(map(BARE_DATE.fullmatch, filter(None, head))):
            return None
        return Clock(column, title, 1.0, True, unevenness(times))
    name = words(re.sub(r"^(?:\w+\.)+(?=(?:t|tm|t_\w+)$)", "", title))  # MATLAB's rec.t is a t.
    if {*name} & _VAGUE_WORDS - {"t"} or name[:1] == ["t"]:  # ECG_ts or t_ecg. ECG_T is a wave.
        name = [word for word in name if word not in _SIGNAL_WORDS]
    steps = np.diff(head)
    rises = len(steps) > 0 and head[-1] > head[0] and np.mean(steps >= 0) > 0.9
    seconds = stated_unit(f"{title} ({unit})")
    is_time_of_day = TIME_OF_DAY in f"{title} {unit}".casefold()
    says_time = names_time(title) or is_time_of_day
    says_no_more = bool(name) and all(
        word in _VAGUE_WORDS or names_time(word) or seconds_in(word) or (word == "x" and seconds)
        for word in name
    )
    if (says_time and (column == 0 or says_no_more)) or ((says_time or says_no_more) and rises):
        return Clock(column, title, seconds, True, unevenness(head), None, is_time_of_day)
    is_placed = column == 0 or name == ["unnamed"]  # pandas' name for an index read back in.
    if not (is_placed and {*name} <= _COUNTER_WORDS and has_company):
        return None
    # Rounded times repeat, but a signal does not rise for long.
    never_falls = (steps > 0).all() or ((steps >= 0).all() and (steps > 0).sum() >= 200)
    if rises and (bool(name) or len(steps) >= 4) and never_falls:
        return Clock(column, title, None, False, unevenness(head))
    cycle = int(head.max(initial=0)) + 1
    wraps = cycle >= 16 and cycle.bit_count() == 1 and (steps == 1 - cycle).any()
    if wraps and name and np.mean(steps % cycle == 1) > 0.9:
        return Clock(column, title, None, False, 0.0, cycle)
    return None


def ranked(clocks: list[Clock | None]) -> list[Clock]:
    """Return the clocks that were found, the most reliable first."""
    return sorted(filter(None, clocks), key=_rank)


def _rank(clock: Clock) -> tuple[bool, bool, float]:
    # A time that stands still, such as that of a visit, settles no rate.
    is_vague = clock.unit is None or clock.unevenness == np.inf
    return is_vague, not clock.is_named, round(clock.unevenness, 2)


def given_clock(layout: Layout, clocks: list[Clock], timing: Timing) -> Clock | None:
    """Return the clock that the user's column and unit mean, or None if there is none."""
    titles, column = layout.header.written, timing.column
    if isinstance(column, str):
        # MATLAB's fields go by their last name too, and the command gives an index as text.
        found = matching(column, titles) or matching(column, [x.split(".")[-1] for x in titles])
        column = found[0] if found else int(column) if column.isdecimal() else -1
    elif column is None:
        column = (
            min(clocks, key=lambda x: layout.kinds[x.column] == "time").column if clocks else -1
        )
    if not 0 <= column < len(titles) or layout.kinds[column] not in ("number", "time"):
        return None
    if layout.kinds[column] == "time":
        return Clock(column, titles[column], 1.0, True, 0.0)
    title = f"{titles[column]} ({layout.header.units[column]})"
    clock = next(
        (x for x in clocks if x.column == column),
        Clock(column, titles[column], stated_unit(title), True, 0),
    )
    if timing.unit is None:
        return replace(clock, is_named=True)
    return replace(
        clock, unit=timing.seconds, is_named=True, is_time_of_day=timing.unit == TIME_OF_DAY
    )


def clock_of(
    column: int, titles: list[str], clocks: list[Clock], channels: list[int]
) -> Clock | None:
    """Return a channel's clock: the best, unless the table is several tables side by side."""
    if not clocks:
        return None
    # time_ppg serves ppg, wherever it stands.
    signal = {*words(titles[column])} & _SIGNAL_WORDS
    served = {x: kind for x in clocks if (kind := {*words(titles[x.column])} & _SIGNAL_WORDS)}
    if len(namesakes := [x for x in served if served[x] == signal]) == 1 < len(served):
        return namesakes[0]
    before = [clock for clock in clocks if clock.is_named and clock.column < column]
    if not any(clock.column < channels[0] for clock in before):
        return clocks[0]
    nearest = max(clock.column for clock in before)
    edge = max((channel for channel in channels if channel < nearest), default=-1)
    own = next(clock for clock in before if clock.column > edge)
    # Times after the last channel belong to all.
    candidates = [x for x in clocks if x is own or x.column > channels[-1]]
    return clocks[0] if own.unit is None and clocks[0].unit else candidates[0]


def lay_out(
    times: Floats, clock: Clock, fs: float | None, origin: float = 0.0
) -> tuple[Timeline, float | None]:
    """Return where rows lie, and their rate if the clock or the expected `fs` settles it."""
    timeline = find_timeline(times)
    unit, period = clock.unit, timeline.period
    counts_samples = bool(fs) and unit is None and rates_agree(period, 1.0)
    if not counts_samples:
        unit = unit or unit_of_bare_times(clock.title, origin + times[0], period, fs)
        # A column that merely rises gives way to `fs`.
        if unit and (clock.is_named or not fs or rates_agree(1 / (period * unit), fs)):
            # Rows as slow as heartbeats are events, which have no schedule to return to.
            if period * unit > 0.1 and (steps := np.diff(times)).min() < 0:
                raise BackwardsError(int(steps.argmin()) + 1)
            return replace(timeline, unit=unit), timeline.rounded(1 / (period * unit))
    may_skip = timeline.tolerance or len(timeline.gaps) or not timeline.is_regular
    if not (may_skip or clock.is_named or period % 1):
        return timeline, fs  # Evenly numbered rows.
    if (counts_samples or not clock.is_named) and (counted := counted_timeline(times)):
        return counted, fs
    return timeline, fs if counts_samples else None


def unit_of_bare_times(title: str, first: float, period: float, fs: float | None) -> float | None:
    """Return the unit in which times without any give `fs`, or else can be an ECG's or PPG's."""
    if fs and (fit := next((x for x in UNITS if rates_agree(fs, 1 / (period * x))), None)):
        return fit
    for unit in UNITS[:4]:
        if UNIX_SECONDS[0] < first * unit < UNIX_SECONDS[1] and 1e-5 < period * unit <= 1.01:
            return unit
    if SPREADSHEET_DAYS[0] < first < SPREADSHEET_DAYS[1] and 1e-5 < period * DAY < 0.1:
        return DAY
    if 1 / period > AMBIGUOUS_RATE:
        return 1.0 if any(abs(period * rate - 1) < 0.01 for rate in USUAL_RATES) else None
    if "timer" in words(title) and 1.01 < period < 1000 / 10.5:
        return 1e-3  # As microcontrollers and HeartPy have it.
    # As milliseconds these would be over 10 kHz. A step of 1 or 4 could be ms, or count samples.
    return 1.0 if period < 1 / 10.5 else None


def parse_times(cells: Any) -> Floats:
    """Return dates or times of day as seconds from any origin, with NaN where they are neither."""
    if cells.dtype.kind in "mM":
        return ((cells - cells.min()) / pd.Timedelta(seconds=1)).to_numpy(np.float64)
    first = cells.dropna().iloc[:1].str.strip(PADDING + "[]")
    if len(first) and COMPACT_DATE.match(first.iloc[0]):
        spelled = cells.str.strip(PADDING).str.replace(
            COMPACT_DATE, r"\1-\2-\3T\4:\5:\6.\g<7>0\8", regex=True
        )
        return parse_times(spelled)
    if first.str.match(_ISO).all():
        text = cells if first.equals(cells[first.index]) else cells.str.strip(PADDING + "[]")
        dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        if first.empty or dates.notna().any():  # In nanoseconds, pandas ends at the year 2262.
            return (dates - dates.min()).dt.total_seconds().to_numpy(np.float64)

    parts = cells.str.extract(_TIME_OF_DAY)
    hours, minutes, seconds, ms = (parts[x].astype(np.float64) for x in ("h", "m", "s", "ms"))
    fraction = ("0." + parts["fraction"].fillna("0").astype(str)).astype(np.float64)
    # A bare 10:30 may be hours and minutes, or minutes and seconds.
    minutes = minutes.where(hours.notna().any() | parts["fraction"].notna().any() | minutes.isna())
    hours = hours.where(parts["half"].isna(), hours % 12 + 12 * parts["half"].isin(["P", "p"]))
    seconds += 3600 * hours.fillna(0) + 60 * minutes + fraction + ms.fillna(0) / 1000
    if first.str.contains("day").any():
        days = cells.str.extract(r"(\d+) day")[0].astype(np.float64)
    elif (dates := cells.str.extract(f"({DATE})")[0]).notna().any():
        days = _days(dates)
    else:
        days = (seconds.ffill().diff() < 3600 - DAY).cumsum()  # Past midnight.
    return (seconds + DAY * days).to_numpy(np.float64) - utc_offsets(cells)


def utc_offsets(cells: Any) -> Floats:
    """Return by how many seconds each time says that it is ahead of UTC, or of standard time."""
    some = cells.dropna().iloc[:: max(len(cells) // 100, 1)].str.extract(_AFTER_TIME)[0].dropna()
    if not any(_OFFSET.match(x) or re.search("[A-Z]", x) for x in some):
        return np.zeros(len(cells))
    codes, zones = pd.factorize(cells.str.extract(_AFTER_TIME)[0])
    return np.array([*map(_utc_offset, zones), 0.0])[codes]


def _utc_offset(zone: str) -> float:
    if not (found := _OFFSET.match(zone)):
        return 3600.0 * bool(_SUMMER_TIME.search(zone))
    return (1 if found[1] == "+" else -1) * (3600.0 * int(found[2]) + 60 * int(found[3] or 0))


def fill_times(times: Floats) -> Floats:
    """Give the rows without a time one, at the median step after the last row that has one."""
    timed = np.flatnonzero(~np.isnan(times))
    if len(timed) < 2:
        return np.zeros(len(times))
    step = np.median(np.diff(times[timed]) / np.diff(timed))
    rows = np.arange(len(times))
    last = np.searchsorted(timed, rows, side="right") - 1
    origin = timed[np.maximum(last, 0)]  # Rows before the first time count back from it.
    filled = times[origin] + step * (rows - origin)
    return np.where(
        np.isnan(times), np.minimum(filled, np.append(times[timed], np.inf)[last + 1]), times
    )


def _days(dates: Any) -> Floats:
    """Count days. For a date like 01/02/24, use the order that gives the shortest span."""
    codes, texts = pd.factorize(dates)
    if len(texts) == 1:
        return np.where(codes < 0, np.nan, 0.0)
    texts = texts.str.replace("[/.]", "-", regex=True)
    orders = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y")
    parsed = [[read_time(text, order) for text in texts] for order in orders]
    counted = [np.array([x.toordinal() if x else np.nan for x in days]) for days in parsed]
    readings = [days - np.fmin.reduce(days) for days in counted]
    best = min(readings, key=lambda days: (np.isnan(days).sum(), np.nansum(days)))
    return np.append(best, np.nan)[codes]


def stated_unit(title: str) -> float | None:
    """Return the seconds in a unit such as that of ``time_ms``, ``t [10 ms]`` or ``t (1/8 s)``."""
    unit = next(filter(None, map(seconds_in, reversed(words(title)))), None)
    amount = re.search(r"[\[(](\d[^\])]*)[\])]", title)
    return (amount and unit_of_time(amount[1])) or unit


def unevenness(times: Floats) -> float:
    """Return how much the steps vary, as a share of their mean. Infinite if time stands still."""
    steps = np.diff(times[np.isfinite(times)])
    return float(steps.std() / steps.mean()) if steps.sum() > 0 else np.inf
