"""A table as channels on one timeline."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._validation import Array, Floats, rates_agree
from ...labels import decode_labels, encode_labels
from .._clock import time_after
from .._decoding import excess_of_gaps
from .._fingerprint import OtherReading
from .._source import Channel, Source
from .body import Body
from .cells import BARE_DATE, MISSING, PADDING, words
from .clock import (
    Clock,
    clock_of,
    fill_times,
    find_clocks,
    given_clock,
    lay_out,
    parse_times,
    utc_offsets,
)
from .columns import LABEL_NAMES, channel_names, find_channels, find_key
from .layout import Layout
from .sexagesimal import decode_times_of_day, may_be_times_of_day
from .start import names_start, time_in_count, time_in_text
from .timeline import BackwardsError, Timeline, find_timeline
from .timing import Timing

NO_LABEL = set(MISSING) - {"None", "-"}  # These two may say that there is no noise.
MOSTLY_EMPTY = 0.45  # The share of empty cells from which a column may be a slower signal.


class NoSignalError(ValueError):
    """A table has no signal, or lacks the times that the user names."""


class _Sampling(NamedTuple):
    rate: float | None
    timeline: Timeline
    rows: Array | slice  # Those that hold samples.


class _Times(NamedTuple):
    clock: Clock  # With its unit, if only the whole column shows it.
    times: Floats
    rows: Array | slice
    origin: float  # The earliest time of any row.


class Table(Source):
    """The `Source` for any table. Only its head is read until more is needed."""

    def __init__(self, name: str, layout: Layout, body: Callable[[], Body], timing: Timing) -> None:
        self._name, self._layout, self._read_body, self._fs = name, layout, body, timing.fs
        self._clocks, self._given = find_clocks(layout), None
        if timing.column is not None or timing.unit:
            if not (given := given_clock(layout, self._clocks, timing)):
                which = "" if timing.column is None else f" {timing.column!r}"
                raise NoSignalError(
                    f"{name}: there is no column{which} of times. Pass as time_column one of "
                    f"{self._shown_titles}, or its index, counted from 0."
                )
            self._given = given
            self._clocks = [given, *(x for x in self._clocks if x.column != given.column)]
        self._channels = find_channels(layout, self._clocks)
        if not self._channels:
            raise NoSignalError(
                f"{name}: no column holds a signal, only times, labels or text. Export the samples "
                "as plain numbers, without units or thousands separators."
            )
        if (key := find_key(layout, self._clocks)) is not None:
            raise self._error(
                f"column {key + 1} says that the rows belong to different signals. Give each "
                "signal a column or a file of its own, as pandas.pivot does."
            )
        self._own_samplings: dict[int, _Sampling] = {}
        self._samplings: dict[Clock | None, _Sampling] = {}
        names, header = channel_names(layout, self._channels), layout.header
        self.channels = [
            Channel(name, unit=header.units[column], modality=header.modalities.get(column))
            for name, column in zip(names, self._channels, strict=True)
        ]

    @property
    def written_names(self) -> list[str]:
        return [self._titles[column] for column in self._channels]

    def rate(self, channel: int) -> float | None:
        """Return the sampling rate in Hz, if the file or `fs` settles it."""
        return self._sampling(channel).rate

    def length(self, channel: int) -> int:
        """Return the number of samples, missing ones included."""
        return self._sampling(channel).timeline.length

    def start_time(self, channel: int) -> datetime | None:
        """Return the first sample's clock time, from a column of dates or else from the header."""
        own = self._clock(self._channels[channel])
        if own is None:
            return self._layout.header.start_time
        # Tables side by side have a clock each.
        foreign = {self._clock(column) for column in self._channels}
        clocks = [own, *(clock for clock in self._clocks if clock not in foreign)]
        starts = (self._start_by(clock.column, self._sampling(channel)) for clock in clocks)
        return next(filter(None, starts), None) or self._start_by_header(own)

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples, and their unit."""
        _, timeline, rows = self._sampling(channel)
        values = self._body.numbers(self._channels[channel])[rows]
        return timeline.place(values, samples), self.unit(channel)

    def other_readings(self, channel: int) -> tuple[OtherReading, ...]:
        rate, timeline, rows = self._sampling(channel)
        if not rate or not (clock := self._clock(self._channels[channel])):
            return ()
        others = []
        if not clock.is_named and len(timeline.gaps):  # With the holes closed.
            others.append(Timeline.of_rows(len(timeline.positions), timeline.period))
        if (cells := self._body.cells(clock.column)).dtype == object:
            first, last = utc_offsets(cells.iloc[[0, -1]].fillna(""))
            if last > first:  # By the clock on the wall, which skips an hour in spring.
                offsets = utc_offsets(cells)[rows]
                times = timeline.positions * timeline.period + np.maximum.accumulate(offsets)
                others.append(find_timeline(times))
        if not others and not timeline.at_face_value:
            return ()
        values = self._body.numbers(self._channels[channel])[rows]
        return timeline.other_readings(values, rate, others)

    def has_labels(self, channel: int) -> bool:
        return any(title.casefold() in LABEL_NAMES for title in self._titles)

    def labels(self, channel: int, name: str | None, samples: range) -> Array:
        """Return a column's label for each sample, and -1 where there is none."""
        column = self._label_column(name)
        cells = self._body.cells(column)
        if cells.dtype.kind not in "iuf":
            codes, texts = pd.factorize(cells)
            texts = pd.Series(texts, dtype=object).astype(str).str.strip(PADDING)
            texts = texts.mask(texts.isin(NO_LABEL))
            numbers = pd.to_numeric(texts, errors="coerce")
            is_numeric = numbers.count() == texts.count()
            cells = np.append(numbers if is_numeric else _one_spelling(texts), np.nan)[codes]
        try:
            classes, codes = encode_labels(np.asarray(cells))
        except ValueError:
            raise self._error(
                f"column {column + 1} holds fractions, but labels must be whole numbers or words. "
                "Pass another column."
            ) from None
        _, timeline, rows = self._sampling(channel)
        return decode_labels(classes, np.append(codes[rows], -1)[timeline.nearest_rows(samples)])

    @property
    def _titles(self) -> list[str]:
        return self._layout.header.written

    @property
    def _shown_titles(self) -> str:
        return ", ".join(repr(name) for name in self._layout.header.names if name) or "its names"

    def _error(self, problem: str) -> ValueError:
        return ValueError(f"{self._name}: {problem}")

    def _label_column(self, name: str | None) -> int:
        wanted = LABEL_NAMES if name is None else {name.strip().casefold()}
        found = [i for i, title in enumerate(self._titles) if title.casefold() in wanted]
        if len(found) != 1:
            raise self._error(
                f"there is {'more than one' if found else 'no'} column {name or 'label'!r}. Pass "
                f"as column one of {self._shown_titles}."
            )
        return found[0]

    @cached_property
    def _body(self) -> Body:
        return self._read_body()

    def _clock(self, column: int) -> Clock | None:
        return self._given or clock_of(column, self._titles, self._clocks, self._channels)

    def _start_by(self, column: int, sampling: _Sampling) -> datetime | None:
        """Count back from the first of a channel's rows that has a time in this column."""
        rate, timeline, rows = sampling
        cells, title = self._body.cells(column), self._titles[column]
        timed = np.flatnonzero(cells.notna().to_numpy()[rows])
        if not len(timed):
            return None
        ends = np.arange(len(cells))[rows][timed[[0, -1]]]
        first, last = timeline.positions[timed[[0, -1]]] / (rate or np.inf)
        if self._layout.kinds[column] == "number":
            count, end = self._body.numbers(column)[ends]
            unit = (last - first) / (end - count) if end > count else 0.0
            return time_after(time_in_count(count, unit, title), -first)
        text = str(cells.iloc[ends[0]]).strip(PADDING + "[]")
        # A date that every row repeats may be any, such as that of a birth.
        if cells.iloc[ends[0]] == cells.iloc[ends[1]] and not names_start(title):
            return None
        # The date may have a column of its own.
        dated = (i for i in range(len(self._titles)) if self._dates_rows(i, column))
        dates = (BARE_DATE.sub(r"\1", str(self._body.cells(i).iloc[ends[0]])) for i in dated)
        start = time_in_text(text) or time_in_text(" ".join([*dates, text]))
        if start and not start.tzinfo and "utc" in words(title):
            start = start.replace(tzinfo=UTC)
        return time_after(start, -first)

    def _dates_rows(self, column: int, times: int) -> bool:
        """Tell a column of the rows' dates from one of another, such as a birth date."""
        name = {*words(self._titles[column])}
        is_named = (
            name <= {"date", "datum", "day", "utc", "local"} if name else abs(column - times) == 1
        )
        return is_named and bool(BARE_DATE.fullmatch(self._layout.columns[column][0]))

    def _start_by_header(self, clock: Clock) -> datetime | None:
        """Return the header's start, unless the times say that the rows begin elsewhere."""
        start, column = self._layout.header.start_time, clock.column
        if start is None or not clock.is_named or "stamp" in self._titles[column].casefold():
            return start  # A count of samples, or of the device's uptime.
        if self._layout.kinds[column] == "number":
            times = self._layout.numbers(column) * (clock.unit or 1)
        else:
            times = parse_times(pd.Series(self._layout.columns[column][:1], dtype=object))
        of_day = (start - start.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()
        offsets = (time - origin for time in times[:1] for origin in (0, of_day))
        return next((time_after(start, x) for x in offsets if abs(x) <= 1), None)

    def _sampling(self, channel: int) -> _Sampling:
        if channel not in self._own_samplings:
            self._own_samplings[channel] = self._find_own_sampling(channel)
        return self._own_samplings[channel]

    def _find_own_sampling(self, channel: int) -> _Sampling:
        """Return the sampling of the table's rows, unless only some of them are the channel's."""
        column = self._channels[channel]
        clock = self._clock(column)
        is_empty = self._body.cells(column).isna().to_numpy()
        foreign = self._foreign_rows(column, is_empty)
        if clock and foreign.any() and (own := self._sampling_of_rows(clock, ~foreign)):
            return own
        if clock not in self._samplings:
            self._samplings[clock] = self._find_sampling(clock)
        shared = self._samplings[clock]
        if clock and not shared.timeline.is_regular and is_empty.mean() >= MOSTLY_EMPTY:
            return self._sampling_of_rows(clock, ~is_empty) or shared
        return self._thinned(shared, channel) if clock else shared

    def _foreign_rows(self, column: int, is_empty: Array) -> Array:
        """Mark the rows that another sensor or an event wrote, as in a log of all of them."""
        foreign = np.zeros(len(is_empty), dtype=bool)
        if not is_empty.any() or is_empty.all():
            return foreign
        clock = self._clock(column)
        for other in {*range(len(self._titles))} - {x.column for x in self._clocks}:
            if other in self._channels and self._clock(other) != clock:
                continue
            is_filled = self._body.cells(other).notna().to_numpy()
            alone, together = (is_filled & is_empty), (is_filled & ~is_empty).sum()
            turns = (alone & ~np.append(False, alone[:-1])).sum()
            # A column that fills this one's rows too, or only its few dropouts, is sampled with it.
            is_apart = together < 0.9 * (~is_empty).sum() and alone.sum() > together / 2
            if is_apart and turns >= min(3, alone.sum()):
                foreign |= alone
            if not clock and not together and turns >= 10 and other in self._channels:
                raise self._error(
                    f"columns {column + 1} and {other + 1} take turns, and no times tell whether "
                    "an empty cell is a lost sample. Add times, or give each a file of its own."
                )
        return foreign

    def _sampling_of_rows(self, clock: Clock, is_own: Array) -> _Sampling | None:
        """Return the sampling of some rows by their own times, counted from the table's first."""
        clock, times, rows, origin = self._times(clock, is_own)
        if _is_too_coarse(times):
            return None
        # The header's rate may be that of another of the sensors.
        stated = self._stated_rate
        timeline, rate = self._lay_out(times, clock, self._fs or stated, rows)
        timeline = timeline.delayed(int(min((times[0] - origin) / timeline.period + 1e-3, 2**60)))
        self._refuse_long_gaps(timeline, rows)
        return _Sampling(
            stated if rate and stated and rates_agree(rate, stated) else rate, timeline, rows
        )

    @property
    def _stated_rate(self) -> float | None:
        rate = self._layout.header.rate
        if rate is None or (rate.is_inferred and self._fs and not rates_agree(self._fs, rate.hz)):
            return None
        return rate.hz

    def _thinned(self, sampling: _Sampling, channel: int) -> _Sampling:
        """Give a slower channel, which fills only every n-th row, a rate of its own."""
        rate, timeline, rows = sampling
        head = self._layout.columns[self._channels[channel]]
        if (
            not rate
            or not timeline.is_regular
            or sum(x in MISSING for x in head) < MOSTLY_EMPTY * len(head)
        ):
            return sampling
        rows = np.arange(len(self._body))[rows]
        is_filled = np.isfinite(self._body.numbers(self._channels[channel])[rows])
        places = timeline.positions[is_filled].astype(np.intp)
        stride = int(np.gcd.reduce(np.diff(places)))
        if len(places) < 20 or stride < 2 or np.median(np.diff(places)) != stride:
            return sampling
        positions = (places // stride).astype(np.float64)
        thinned = Timeline.of_positions(positions, timeline.period * stride, timeline.tolerance)
        return _Sampling(rate / stride, thinned, rows[is_filled])

    def _find_sampling(self, clock: Clock | None) -> _Sampling:
        """Reconcile the time column, the rates in the header, and `fs`."""
        stated = self._stated_rate
        expected = stated or self._fs

        def by_rows(rate: float | None) -> _Sampling:
            return _Sampling(rate, Timeline.of_rows(len(self._body)), slice(None))

        if clock is None:
            return by_rows(expected)
        clock, times, rows, _ = self._times(clock)
        if _is_too_coarse(times):
            return by_rows(expected)

        timeline, rate = self._lay_out(times, clock, expected, rows)
        if rate is None and expected is not None:
            if clock.is_named:
                raise self._error(
                    f"the times in column {clock.column + 1} step by {timeline.period:g}, which is "
                    f"not {expected:g} Hz in any unit. Check fs, or pass their time_unit."
                )
            return by_rows(expected)
        if rate and stated and rates_agree(rate, stated):
            rate = stated
        elif rate and stated and not (self._fs and rates_agree(self._fs, rate)):
            if not (self._fs and rates_agree(self._fs, stated)):
                raise self._error(
                    f"the header states {stated:g} Hz, but the times give {rate:g} Hz. Pass the "
                    "true one as fs."
                )
            return by_rows(stated)
        self._refuse_long_gaps(timeline, rows)
        return _Sampling(rate, timeline, rows)

    def _times(self, clock: Clock, is_own: Array | None = None) -> _Times:
        """Return the times of the rows that hold samples, among those that `is_own` marks."""
        body, column, original = self._body, clock.column, clock
        if self._layout.kinds[column] == "number":
            times = body.numbers(column)
            if clock.cycle:
                times = (
                    times + clock.cycle * (pd.Series(times).ffill().diff() < 0).cumsum().to_numpy()
                )
            elif clock.is_time_of_day:
                if (decoded := decode_times_of_day(times)) is None:
                    raise self._error(f"column {column + 1} is not HHMMSS. Pass its time_unit.")
                clock, times = replace(clock, unit=1.0), decoded
            elif clock.unit is None and may_be_times_of_day(times):
                raise self._error(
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
                for i in self._channels
                if self._clock(i) == original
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
            raise self._body.error(
                f"the time in column {clock.column + 1} runs backwards. {remedy}",
                np.arange(len(self._body))[rows][error.row],
            ) from None

    def _refuse_long_gaps(self, timeline: Timeline, rows: Array | slice) -> None:
        if excess := excess_of_gaps(timeline.length, len(timeline.positions)):
            raise self._body.error(
                f"time jumps here. {excess} Correct the time, or split the file here.",
                np.arange(len(self._body))[rows][np.diff(timeline.positions, prepend=0).argmax()],
            )


def _one_spelling(texts: Any) -> Any:
    """Join the labels that differ only in case or blanks. WFDB's beats A and a do differ."""
    folded = texts.str.lower().str.split().str.join(" ")
    spellings = texts.groupby(folded).transform("nunique")
    return texts.mask((spellings > 1) & (folded.str.len() > 1), folded)


def _is_too_coarse(times: Floats) -> bool:
    """Tell whether no full step is seen, as when a spreadsheet has saved times as 1.7E+12."""
    if (times[1:] < times[:-1]).any():
        return False
    second = np.searchsorted(times, times[0], side="right")
    return bool(second == len(times) or (len(times) > 2 and times[second] == times[-1]))
