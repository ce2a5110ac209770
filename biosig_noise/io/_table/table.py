"""A table, or several in one file, as a recording's channels."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from ..._validation import Array, Floats
from ...labels import decode_labels
from .._clock import time_after
from .._samples import OtherReading
from .._source import Channel, Source
from .body import Body
from .cells import BARE_DATE, PADDING, words
from .clock import Clock, Timing, find_clocks, given_clock, parse_times, utc_offsets
from .columns import LABEL_NAMES, channel_names, find_channels, find_key, read_labels, shown_titles
from .layout import Layout, NoTableError
from .sampling import Sampler, Sampling
from .start import names_start, time_in_count, time_in_text
from .timeline import Timeline, find_timeline


class NoSignalError(ValueError):
    """A table has no signal, or lacks the times that the user names."""


class Table(Source):
    """The `Source` for any table. Only its head is read until more is needed."""

    def __init__(self, name: str, layout: Layout, body: Callable[[], Body], timing: Timing) -> None:
        self._name, self._layout = name, layout
        clocks, given = find_clocks(layout), None
        if timing.column is not None or timing.unit:
            if not (given := given_clock(layout, clocks, timing)):
                which = "" if timing.column is None else f" {timing.column!r}"
                raise NoSignalError(
                    f"{name}: there is no column{which} of times. Pass as time_column one of "
                    f"{shown_titles(layout)}, or its index, counted from 0."
                )
            clocks = [given, *(x for x in clocks if x.column != given.column)]
        self._columns = find_channels(layout, clocks)
        if not self._columns:
            raise NoSignalError(
                f"{name}: no column holds a signal, only times, labels or text. Export the samples "
                "as plain numbers, without units or thousands separators."
            )
        if (key := find_key(layout, clocks)) is not None:
            raise ValueError(
                f"{name}: column {key + 1} says that the rows belong to different signals. Give "
                "each signal a column or a file of its own, as pandas.pivot does."
            )
        self._sampler = Sampler(name, layout, body, self._columns, clocks, given, timing.fs)
        names, header = channel_names(layout, self._columns), layout.header
        self.channels = [
            Channel(name, unit=header.units[column], modality=header.modalities.get(column))
            for name, column in zip(names, self._columns, strict=True)
        ]

    @property
    def written_names(self) -> list[str]:
        return [self._titles[column] for column in self._columns]

    def rate(self, channel: int) -> float | None:
        """Return the sampling rate in Hz, if the file or `fs` settles it."""
        return self._sampling(channel).rate

    def length(self, channel: int) -> int:
        """Return the number of samples, missing ones included."""
        return self._sampling(channel).timeline.length

    def start_time(self, channel: int) -> datetime | None:
        """Return the first sample's clock time, from a column of dates or else from the header."""
        own = self._sampler.clock(self._columns[channel])
        if own is None:
            return self._layout.header.start_time
        # Tables side by side have a clock each.
        foreign = {self._sampler.clock(column) for column in self._columns}
        clocks = [own, *(clock for clock in self._sampler.clocks if clock not in foreign)]
        starts = (self._start_by(clock.column, self._sampling(channel)) for clock in clocks)
        return next(filter(None, starts), None) or self._start_by_header(own)

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples, and their unit."""
        _, timeline, rows = self._sampling(channel)
        values = self._sampler.body.numbers(self._columns[channel])[rows]
        return timeline.place(values, samples), self.unit(channel)

    def other_readings(self, channel: int) -> tuple[OtherReading, ...]:
        rate, timeline, rows = self._sampling(channel)
        if not rate or not (clock := self._sampler.clock(self._columns[channel])):
            return ()
        others = []
        if not clock.is_named and len(timeline.gaps):  # With the holes closed.
            others.append(Timeline.of_rows(len(timeline.positions), timeline.period))
        if (cells := self._sampler.body.cells(clock.column)).dtype == object:
            first, last = utc_offsets(cells.iloc[[0, -1]].fillna(""))
            if last > first:  # By the clock on the wall, which skips an hour in spring.
                offsets = utc_offsets(cells)[rows]
                times = timeline.positions * timeline.period + np.maximum.accumulate(offsets)
                others.append(find_timeline(times))
        if not others and not timeline.at_face_value:
            return ()
        values = self._sampler.body.numbers(self._columns[channel])[rows]
        return timeline.other_readings(values, rate, others)

    def has_labels(self, channel: int) -> bool:
        return any(title.casefold() in LABEL_NAMES for title in self._titles)

    def labels(self, channel: int, name: str | None, samples: range) -> Array:
        """Return a column's label for each sample, and -1 where there is none."""
        classes, codes = read_labels(self._name, self._layout, self._sampler.body, name)
        _, timeline, rows = self._sampling(channel)
        return decode_labels(classes, np.append(codes[rows], -1)[timeline.nearest_rows(samples)])

    @property
    def _titles(self) -> list[str]:
        return self._layout.header.written

    def _sampling(self, channel: int) -> Sampling:
        return self._sampler.sampling(self._columns[channel])

    def _start_by(self, column: int, sampling: Sampling) -> datetime | None:
        """Count back from the first of a channel's rows that has a time in this column."""
        rate, timeline, rows = sampling
        body, title = self._sampler.body, self._titles[column]
        cells = body.cells(column)
        timed = np.flatnonzero(cells.notna().to_numpy()[rows])
        if not len(timed):
            return None
        ends = np.arange(len(cells))[rows][timed[[0, -1]]]
        first, last = timeline.positions[timed[[0, -1]]] / (rate or np.inf)
        if self._layout.kinds[column] == "number":
            count, end = body.numbers(column)[ends]
            unit = (last - first) / (end - count) if end > count else 0.0
            return time_after(time_in_count(count, unit, title), -first)
        text = str(cells.iloc[ends[0]]).strip(PADDING + "[]")
        # A date that every row repeats may be any, such as that of a birth.
        if cells.iloc[ends[0]] == cells.iloc[ends[1]] and not names_start(title):
            return None
        # The date may have a column of its own.
        dated = (i for i in range(len(self._titles)) if self._dates_rows(i, column))
        dates = (BARE_DATE.sub(r"\1", str(body.cells(i).iloc[ends[0]])) for i in dated)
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


class Tables(Source):
    """The channels of several tables in turn, as of sheets. One without signals is passed over."""

    def __init__(self, openers: Iterable[Callable[[], Table]]) -> None:
        self._tables, errors = [], []
        for opener in openers:
            try:
                self._tables.append(opener())
            except (NoTableError, NoSignalError) as error:
                errors.append(error)
        if not self._tables:
            raise errors[0]
        self._places = [(table, i) for table in self._tables for i in range(len(table.names))]
        self.channels = [channel for table in self._tables for channel in table.channels]

    @property
    def written_names(self) -> list[str]:
        return [name for table in self._tables for name in table.written_names]

    def rate(self, channel: int) -> float | None:
        return Table.rate(*self._places[channel])

    def length(self, channel: int) -> int:
        return Table.length(*self._places[channel])

    def start_time(self, channel: int) -> datetime | None:
        return Table.start_time(*self._places[channel])

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        return Table.read(*self._places[channel], samples)

    def other_readings(self, channel: int) -> tuple[OtherReading, ...]:
        return Table.other_readings(*self._places[channel])

    def has_labels(self, channel: int) -> bool:
        return Table.has_labels(*self._places[channel])

    def labels(self, channel: int, name: str | None, samples: range) -> Array:
        return Table.labels(*self._places[channel], name, samples)
