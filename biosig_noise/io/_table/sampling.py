"""Which of a table's rows hold a column's samples, at what rate, and where in time they lie."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._validation import Array, Floats, rates_agree
from .._decoding import excess_of_gaps
from .body import Body
from .cells import DAY, MISSING, PADDING
from .clock import (
    Clock,
    clock_of,
    fill_times,
    lay_out,
    parse_times,
)
from .layout import Layout
from .timeline import BackwardsError, Timeline

MOSTLY_EMPTY = 0.45  # The share of empty cells from which a column may be a slower signal.
SCALES = (1.0, 1e3, 1e6)  # HHMMSS.fff, and the same in whole milliseconds or microseconds.


class Sampling(NamedTuple):
    """How one column was sampled."""

    rate: float | None
    timeline: Timeline
    rows: Array | slice  # Those that hold samples.


class _Times(NamedTuple):
    clock: Clock  # With its unit, if only the whole column shows it.
    times: Floats
    rows: Array | slice
    origin: float  # The earliest time of any row.


@dataclass
class Sampler:
    """Finds each column's `Sampling`, and reads the table's body once that is first needed."""

    name: str
    layout: Layout
    read_body: Callable[[], Body]
    signals: list[int]  # The columns that hold signals.
    clocks: list[Clock]
    given: Clock | None  # The one that the user names, which then serves every column.
    fs: float | None
    _by_column: dict[int, Sampling] = field(default_factory=dict)
    _by_clock: dict[Clock | None, Sampling] = field(default_factory=dict)

    @cached_property
    def body(self) -> Body:
        """All the table's cells."""
        return self.read_body()

    def clock(self, column: int) -> Clock | None:
        """Return the clock that times a column."""
        return self.given or clock_of(column, self.layout.header.written, self.clocks, self.signals)

    def error(self, problem: str) -> ValueError:
        """Return an error about the whole table."""
        return ValueError(f"{self.name}: {problem}")

    def sampling(self, column: int) -> Sampling:
        """Return the sampling of the table's rows, unless only some of them are the column's."""
        if column not in self._by_column:
            self._by_column[column] = self._find_own_sampling(column)
        return self._by_column[column]

    def _find_own_sampling(self, column: int) -> Sampling:
        clock = self.clock(column)
        is_empty = self.body.cells(column).isna().to_numpy()
        foreign = self._foreign_rows(column, is_empty)
        if clock and foreign.any() and (own := self._sampling_of_rows(clock, ~foreign)):
            return own
        if clock not in self._by_clock:
            self._by_clock[clock] = self._find_sampling(clock)
        shared = self._by_clock[clock]
        if clock and not shared.timeline.is_regular and is_empty.mean() >= MOSTLY_EMPTY:
            return self._sampling_of_rows(clock, ~is_empty) or shared
        return self._thinned(shared, column) if clock else shared

    def _foreign_rows(self, column: int, is_empty: Array) -> Array:
        """Mark the rows that another sensor or an event wrote, as in a log of all of them."""
        foreign = np.zeros(len(is_empty), dtype=bool)
        if not is_empty.any() or is_empty.all():
            return foreign
        clock = self.clock(column)
        for other in {*range(len(self.layout.columns))} - {x.column for x in self.clocks}:
            if other in self.signals and self.clock(other) != clock:
                continue
            is_filled = self.body.cells(other).notna().to_numpy()
            alone, together = (is_filled & is_empty), (is_filled & ~is_empty).sum()
            turns = (alone & ~np.append(False, alone[:-1])).sum()
            # A column that fills this one's rows too, or only its few dropouts, is sampled with it.
            is_apart = together < 0.9 * (~is_empty).sum() and alone.sum() > together / 2
            if is_apart and turns >= min(3, alone.sum()):
                foreign |= alone
            if not clock and not together and turns >= 10 and other in self.signals:
                raise self.error(
                    f"columns {column + 1} and {other + 1} take turns, and no times tell whether "
                    "an empty cell is a lost sample. Add times, or give each a file of its own."
                )
        return foreign

    def _sampling_of_rows(self, clock: Clock, is_own: Array) -> Sampling | None:
        """Return the sampling of some rows by their own times, counted from the table's first."""
        clock, times, rows, origin = self._times(clock, is_own)
        if _is_too_coarse(times):
            return None
        # The header's rate may be that of another of the sensors.
        stated = self._stated_rate
        timeline, rate = self._lay_out(times, clock, self.fs or stated, rows)
        timeline = timeline.delayed(int(min((times[0] - origin) / timeline.period + 1e-3, 2**60)))
        self._refuse_long_gaps(timeline, rows)
        return Sampling(
            stated if rate and stated and rates_agree(rate, stated) else rate, timeline, rows
        )

    @property
    def _stated_rate(self) -> float | None:
        rate = self.layout.header.rate
        if rate is None or (rate.is_inferred and self.fs and not rates_agree(self.fs, rate.hz)):
            return None
        return rate.hz

    def _thinned(self, sampling: Sampling, column: int) -> Sampling:
        """Give a slower channel, which fills only every n-th row, a rate of its own."""
        rate, timeline, rows = sampling
        head = self.layout.columns[column]
        if (
            not rate
            or not timeline.is_regular
            or sum(x in MISSING for x in head) < MOSTLY_EMPTY * len(head)
        ):
            return sampling
        rows = np.arange(len(self.body))[rows]
        is_filled = np.isfinite(self.body.numbers(column)[rows])
        places = timeline.positions[is_filled].astype(np.intp)
        stride = int(np.gcd.reduce(np.diff(places)))
        if len(places) < 20 or stride < 2 or np.median(np.diff(places)) != stride:
            return sampling
        positions = (places // stride).astype(np.float64)
        thinned = Timeline.of_positions(positions, timeline.period * stride, timeline.tolerance)
        return Sampling(rate / stride, thinned, rows[is_filled])

    def _find_sampling(self, clock: Clock | None) -> Sampling:
        """Reconcile the time column, the rates in the header, and `fs`."""
        stated = self._stated_rate
        expected = stated or self.fs

        def by_rows(rate: float | None) -> Sampling:
            return Sampling(rate, Timeline.of_rows(len(self.body)), slice(None))

        if clock is None:
            return by_rows(expected)
        clock, times, rows, _ = self._times(clock)
        if _is_too_coarse(times):
            return by_rows(expected)

        timeline, rate = self._lay_out(times, clock, expected, rows)
        if rate is None and expected is not None:
            if clock.is_named:
                raise self.error(
                    f"the times in column {clock.column + 1} step by {timeline.period:g}, which is "
                    f"not {expected:g} Hz in any unit. Check fs, or pass their time_unit."
                )
            return by_rows(expected)
        if rate and stated and rates_agree(rate, stated):
            rate = stated
        elif rate and stated and not (self.fs and rates_agree(self.fs, rate)):
            if not (self.fs and rates_agree(self.fs, stated)):
                raise self.error(
                    f"the header states {stated:g} Hz, but the times give {rate:g} Hz. Pass the "
                    "true one as fs."
                )
            return by_rows(stated)
        self._refuse_long_gaps(timeline, rows)
        return Sampling(rate, timeline, rows)

    def _times(self, clock: Clock, is_own: Array | None = None) -> _Times:
        """Return the times of the rows that hold samples, among those that `is_own` marks."""
        body, column, original = self.body, clock.column, clock
        if self.layout.kinds[column] == "number":
            times = body.numbers(column)
            if clock.cycle:
                times = (
                    times + clock.cycle * (pd.Series(times).ffill().diff() < 0).cumsum().to_numpy()
                )
            elif clock.is_time_of_day:
                if (decoded := _decode_times_of_day(times)) is None:
                    raise self.error(f"column {column + 1} is not HHMMSS. Pass its time_unit.")
                clock, times = replace(clock, unit=1.0), decoded
            elif clock.unit is None and _may_be_times_of_day(times):
                raise self.error(
                    f"the times in column {column + 1} may be seconds or HHMMSS, which give their "
                    "jumps different lengths. Pass as time_unit 'hhmmss', or 's'."
                )
        else:
            times = parse_times(body.cells(column))
            for row in np.flatnonzero(np.isnan(times) & body.cells(column).notna()).tolist():
                if body.cells(column).iloc[row].strip(PADDING):
                    raise body.error(
                        f"column {column + 1} is not a time like those above it. Correct the "
                        "cell, or delete the line if it is no sample.",
                        row,
                    )
        rows: Array | slice = slice(None)
        origin = float(np.fmin.reduce(times))
        if is_own is not None:
            rows = np.flatnonzero(is_own)
            times = times[rows]
        if (untimed := np.isnan(times)).any():
            own = [
                body.cells(i).notna().to_numpy()[rows]
                for i in self.signals
                if self.clock(i) == original
            ]
            is_kept = np.any([~untimed, *own], axis=0)
            rows, times = np.arange(len(body))[rows][is_kept], fill_times(times[is_kept])
        if (is_wrong := (times > 1e30) | (times < -1e30)).any():
            raise body.error(
                f"the time in column {column + 1} is out of range. Correct it.",
                np.arange(len(body))[rows][is_wrong.argmax()],
            )
        return _Times(clock, times if len(times) else np.zeros(1), rows, origin)

    def _lay_out(
        self, times: Floats, clock: Clock, fs: float | None, rows: Array | slice
    ) -> tuple[Timeline, float | None]:
        try:
            return lay_out(times, clock, fs)
        except BackwardsError as error:
            step = (times[error.row] - times[error.row - 1]) * (clock.unit or 0)
            remedy = "Correct it, sort the rows by time, or split the file here."
            if abs(step + 3600) < 60:
                remedy = "If summer time ends here, export the times in UTC or with their offset."
            raise self.body.error(
                f"the time in column {clock.column + 1} runs backwards. {remedy}",
                np.arange(len(self.body))[rows][error.row],
            ) from None

    def _refuse_long_gaps(self, timeline: Timeline, rows: Array | slice) -> None:
        if excess := excess_of_gaps(timeline.length, len(timeline.positions)):
            raise self.body.error(
                f"time jumps here. {excess} Correct the time, or split the file here.",
                np.arange(len(self.body))[rows][np.diff(timeline.positions, prepend=0).argmax()],
            )


def _is_too_coarse(times: Floats) -> bool:
    """Tell whether no full step is seen, as when a spreadsheet has saved times as 1.7E+12."""
    if (times[1:] < times[:-1]).any():
        return False
    second = np.searchsorted(times, times[0], side="right")
    return bool(second == len(times) or (len(times) > 2 and times[second] == times[-1]))


def _decode_times_of_day(numbers: Floats) -> Floats | None:
    """Return the seconds in numbers like HHMMSS.fff, or None if they cannot be such."""
    readings = (_seconds_of_day(numbers / scale) for scale in SCALES)
    return next((seconds for seconds in readings if seconds is not None), None)


def _may_be_times_of_day(numbers: Floats) -> bool:
    """Tell whether numbers jump from 59 to 100 as times of day do, or a gap hides that."""
    numbers = numbers[:500_000][~np.isnan(numbers[:500_000])]
    for scale in SCALES:
        written = numbers / scale
        # Most times show at a glance that they never turn, or that they are no times of day.
        if not len(written) or written.min() // 100 == written.max() // 100:
            break
        if (
            _seconds_of_day(written[::101]) is not None
            and (seconds := _seconds_of_day(written)) is not None
        ):
            steps = np.diff(seconds)
            at_turns = steps[np.diff(written // 100) != 0]
            is_seamless = ((at_turns > 0) & (at_turns <= 1.001)).any()
            may_hide = len(at_turns) and scale == 1 and written[0] >= 10_000
            if (is_seamless or may_hide) and np.median(steps) < (1 if is_seamless else 0.1):
                return True
    return False


def _seconds_of_day(written: Floats) -> Floats | None:
    hours, minutes, seconds = written // 10_000, written // 100 % 100, written % 100
    if not len(written) or ((hours < 0) | (hours >= 24) | (minutes >= 60) | (seconds >= 60)).any():
        return None
    seconds += 3600 * hours + 60 * minutes
    return seconds + DAY * (pd.Series(seconds).ffill().diff() < 3600 - DAY).cumsum().to_numpy()
