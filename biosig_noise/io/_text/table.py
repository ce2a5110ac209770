"""A table of text as channels on one timeline."""

from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._validation import Array, Floats, rates_agree
from ...labels import decode_labels, encode_labels
from .._source import excess_of_gaps
from .body import Body
from .cells import MISSING, PADDING
from .clock import UNITS, Clock, clock_of, fill_times, find_clocks, parse_times, unit_of_bare_times
from .file import TextFile
from .layout import find_layout
from .timeline import Timeline, find_timeline

LABEL_NAMES = {"label", "labels", "class", "annotation", "annotations"}
KEY_NAMES = {"channel", "lead", "sensor", "signal", "variable"}
VAGUE_KEY_NAMES = {"type", "kind", "name", "ch", "id", "parameter", "modality", "source"}


class _Sampling(NamedTuple):
    rate: float | None
    timeline: Timeline
    rows: Array | slice  # Those that hold samples.


class Table:
    """The `Source` for delimited text. Only the file's head is read until more is needed."""

    def __init__(self, path: Path, fs: float | None) -> None:
        self._file, self._fs = TextFile(path), fs
        self._layout = layout = find_layout(self._file)
        self._clocks = find_clocks(layout)
        self._channels = [
            index
            for index, (name, kind) in enumerate(zip(self._titles, layout.kinds, strict=True))
            if (kind == "number" or (kind == "missing" and name))
            and name.casefold() not in LABEL_NAMES
            and all(clock.column != index for clock in self._clocks)
        ]
        if not self._channels:
            raise self._file.error(
                "no column holds a signal, only times, labels or text. Export the samples as "
                "plain numbers, without units or thousands separators."
            )
        self._refuse_interleaved()
        self._samplings: dict[Clock | None, _Sampling] = {}

    @property
    def names(self) -> list[str]:
        """The names of the columns that hold signals."""
        return [self._titles[column] for column in self._channels]

    def rate(self, channel: int) -> float | None:
        """Return the sampling rate in Hz, if the file or `fs` settles it."""
        return self._sampling(channel).rate

    def length(self, channel: int) -> int:
        """Return the number of samples, missing ones included."""
        return self._sampling(channel).timeline.length

    def unit(self, channel: int) -> str:
        """Return a channel's unit."""
        return self._layout.header.units[self._channels[channel]]

    def check_pieces(self, channel: int) -> str | None:
        """Return None: a row's place depends on all the times."""
        return None

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples, and their unit."""
        _, timeline, rows = self._sampling(channel)
        values = self._body.numbers(self._channels[channel])[rows]
        return timeline.place(values, samples), self.unit(channel)

    @property
    def has_labels(self) -> bool:
        """Whether a column is named as one of labels."""
        return any(title.casefold() in LABEL_NAMES for title in self._titles)

    def labels(self, channel: int, name: str | None, samples: range) -> Array:
        """Return a column's label for each sample, and -1 where there is none."""
        column = self._label_column(name)
        cells = self._body.cells(column)
        if cells.dtype.kind not in "iuf":
            codes, texts = pd.factorize(cells)
            texts = pd.Series(texts, dtype=object).astype(str).str.strip(PADDING)
            numbers = pd.to_numeric(texts, errors="coerce")
            cells = np.append(numbers if numbers.notna().all() else texts, np.nan)[codes]
        try:
            classes, codes = encode_labels(np.asarray(cells))
        except ValueError:
            raise self._file.error(
                f"column {column + 1} holds fractions, but labels must be whole numbers or words. "
                "Pass another column."
            ) from None
        _, timeline, rows = self._sampling(channel)
        return decode_labels(classes, np.append(codes[rows], -1)[timeline.nearest_rows(samples)])

    @property
    def _titles(self) -> list[str]:
        return self._layout.header.names

    def _label_column(self, name: str | None) -> int:
        wanted = LABEL_NAMES if name is None else {name.strip().casefold()}
        found = [i for i, title in enumerate(self._titles) if title.casefold() in wanted]
        if len(found) != 1:
            raise self._file.error(
                f"there is {'more than one' if found else 'no'} column {name or 'label'!r}. Pass "
                f"as column one of {', '.join(repr(x) for x in self._titles if x) or 'its names'}."
            )
        return found[0]

    @cached_property
    def _body(self) -> Body:
        return Body(self._file, self._layout)

    def _refuse_interleaved(self) -> None:
        for index, (title, cells) in enumerate(
            zip(self._titles, self._layout.columns, strict=True)
        ):
            is_text, name = self._layout.kinds[index] == "text", title.casefold()
            # A signal may have such a name too, but does not take turns under one time.
            takes_turns = 1 < len({*cells}) <= 32 and _share_changed(cells) > 0.3
            times = [self._layout.columns[clock.column] for clock in self._clocks[:1]]
            takes_turns &= is_text or any(_share_changed(own) < 0.7 for own in times)
            is_key = takes_turns and name in KEY_NAMES | VAGUE_KEY_NAMES
            if is_key or (is_text and name in KEY_NAMES and len({*cells}) > 1):
                raise self._file.error(
                    f"column {index + 1} says that the rows belong to different signals. Give "
                    "each signal a column or a file of its own, as pandas.pivot does."
                )

    def _clock(self, column: int) -> Clock | None:
        return clock_of(column, self._clocks, self._channels)

    def _sampling(self, channel: int) -> _Sampling:
        clock = self._clock(self._channels[channel])
        if clock not in self._samplings:
            self._samplings[clock] = self._find_sampling(clock)
        return self._thinned(self._samplings[clock], channel) if clock else self._samplings[clock]

    def _thinned(self, sampling: _Sampling, channel: int) -> _Sampling:
        """Give a slower channel, which fills only every n-th row, a rate of its own."""
        rate, timeline, rows = sampling
        head = self._layout.columns[self._channels[channel]]
        if (
            not rate
            or not timeline.is_regular
            or sum(x in MISSING for x in head) < 0.45 * len(head)
        ):
            return sampling
        rows = np.arange(len(self._body))[rows]
        is_filled = np.isfinite(self._body.numbers(self._channels[channel])[rows])
        places = timeline.positions[is_filled].astype(np.intp)
        stride = int(np.gcd.reduce(np.diff(places)))
        if len(places) < 20 or stride < 2 or np.median(np.diff(places)) != stride:
            return sampling
        positions = (places // stride).astype(np.float64)
        gaps = np.flatnonzero(np.diff(positions, prepend=-1) > 1) - 1
        thinned = Timeline(timeline.period * stride, timeline.tolerance, positions, gaps)
        return _Sampling(rate / stride, thinned, rows[is_filled])

    def _find_sampling(self, clock: Clock | None) -> _Sampling:
        """Weigh the time column, the rates in the header, and `fs`."""
        stated = sorted(self._layout.header.rates)
        chosen = [rate for rate in stated if self._fs and rates_agree(self._fs, rate)] or stated
        expected = chosen[0] if len(chosen) == 1 else self._fs
        times, rows = self._times(clock) if clock else (np.zeros(1), slice(None))
        if clock is None or _is_too_coarse(times):
            return _Sampling(expected, Timeline.of_rows(len(self._body)), slice(None))

        timeline = find_timeline(times)
        rate = _measure_rate(clock, times[0], timeline, expected)
        if rate is None and expected is not None:
            if clock.is_named:
                raise self._file.error(
                    f"the times in column {clock.column + 1} step by {timeline.period:g}, which is "
                    f"not {expected:g} Hz in any unit. Check fs and the times."
                )
            return _Sampling(expected, Timeline.of_rows(len(self._body)), slice(None))
        if rate and len(chosen) == 1 and rates_agree(rate, chosen[0]):
            rate = chosen[0]
        elif rate and len(stated) == 1 and not (self._fs and rates_agree(self._fs, rate)):
            if not (self._fs and rates_agree(self._fs, stated[0])):
                raise self._file.error(
                    f"the header states {stated[0]:g} Hz, but the times give {rate:g} Hz. Pass "
                    "the true one as fs."
                )
            return _Sampling(stated[0], Timeline.of_rows(len(self._body)), slice(None))
        self._refuse_long_gaps(timeline, rows)
        return _Sampling(rate, timeline, rows)

    def _times(self, clock: Clock) -> tuple[Floats, Array | slice]:
        """Return the times of the rows that hold samples, and those rows."""
        body, column = self._body, clock.column
        if self._layout.kinds[column] == "number":
            times = body.numbers(column)
            if clock.cycle:
                times = (
                    times + clock.cycle * (pd.Series(times).ffill().diff() < 0).cumsum().to_numpy()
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
        if (untimed := np.isnan(times)).any():
            own = [body.cells(i).notna() for i in self._channels if self._clock(i) == clock]
            rows = np.flatnonzero(np.any([~untimed, *own], axis=0))
            times = fill_times(times[rows])
        is_wrong = (times > 1e30) | (times < -1e30) | np.append(False, times[1:] < times[:-1])
        if is_wrong.any():
            raise body.error(
                f"the time in column {column + 1} runs backwards or is out of range. Correct it, "
                "sort the rows by time, or split the file here.",
                np.arange(len(body))[rows][is_wrong.argmax()],
            )
        return (times, rows) if len(times) else (np.zeros(1), slice(None))

    def _refuse_long_gaps(self, timeline: Timeline, rows: Array | slice) -> None:
        if excess := excess_of_gaps(timeline.length, len(timeline.positions)):
            raise self._body.error(
                f"time jumps here. {excess} Correct the time, or split the file here.",
                np.arange(len(self._body))[rows][np.diff(timeline.positions).argmax() + 1],
            )


def _share_changed(cells: list[str]) -> float:
    return sum(a != b for a, b in pairwise(cells)) / len(cells)


def _is_too_coarse(times: Floats) -> bool:
    """Tell whether no full step is seen, as when a spreadsheet has saved times as 1.7E+12."""
    second = np.searchsorted(times, times[0], side="right")
    return bool(second == len(times) or (len(times) > 2 and times[second] == times[-1]))


def _measure_rate(
    clock: Clock, first: float, timeline: Timeline, expected: float | None
) -> float | None:
    """Return the rate that a clock gives. Without a unit, it has the one that fits `expected`."""
    unit, period = clock.unit, timeline.period
    if expected and rates_agree(period, 1.0) and (unit is None or not clock.is_named):
        return expected  # It counts samples.
    if unit is None and expected:
        unit = next((x for x in UNITS if rates_agree(expected, 1 / (period * x))), None)
    if unit is None and clock.is_named:
        unit = unit_of_bare_times(first, period)
    if unit is None:
        return None
    rate = float(1 / (period * unit))
    # Rounded times put 360 Hz at 360.004, but cannot tell the two apart.
    is_whole = abs(rate - round(rate)) <= rate * min(timeline.tolerance + 1e-9, 0.005)
    return float(round(rate)) if is_whole else rate
