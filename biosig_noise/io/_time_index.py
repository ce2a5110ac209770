"""The times of a pandas object, found and laid out by the rules for a file's table."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._validation import Array, Floats, Indices, time_index
from ._clock import check_start_time
from ._decoding import excess_of_gaps
from ._samples import OtherReading
from ._table import BackwardsError, Clock, Timeline, clocks_among, lay_out, parse_times
from ._table.start import time_in_count, time_in_text

_SAME_RATE = 1e-3  # A step of whole microseconds puts 360 Hz at 360.1.


class Gridded(NamedTuple):
    """Samples at a constant rate."""

    samples: Array
    fs: float | None = None  # None if the times do not tell.
    rows: Indices | None = (
        None  # Each sample's nearest row, or -1 in a hole. None if they coincide.
    )
    start_time: datetime | None = None
    other_readings: tuple[OtherReading, ...] = ()


def times_in(column: pd.Series | pd.Index) -> Floats:
    """Return a column of times as numbers from its earliest. Dates become seconds."""
    if column.dtype.kind not in "iuf":
        dated = time_index(pd.Index(column))
        return parse_times(pd.Series(column.astype(str) if dated is None else dated))
    # Subtracted first, since a float cannot hold Unix time in nanoseconds.
    return (column - column.min()).to_numpy(np.float64, na_value=np.nan)


def on_grid(values: Array, index: pd.Index, fs: float | None) -> Gridded:
    """Place `values`, whose last axis has this index, as the readers place a table's rows."""
    if not len(index) or (isinstance(index, pd.RangeIndex) and index.name is None):
        return Gridded(values)
    levels = [index.get_level_values(i) for i in range(index.nlevels)]
    clocks = clocks_among(levels, last_counts=True)
    if not clocks or not (clocks[0].is_named or levels[clocks[0].column].is_monotonic_increasing):
        return Gridded(values)
    clock = clocks[0]
    times = levels[clock.column]
    try:
        gridded = place_rows(values, times_in(times), clock, fs, times[0])
    except BackwardsError:
        raise ValueError(
            "The time index runs backwards or holds NaT. Drop the rows without a time and call "
            "sort_index(), or pass separate recordings as a list."
        ) from None
    return gridded._replace(start_time=_start(times, clock, gridded))


def place_rows(
    values: Array, times: Floats, clock: Clock, fs: float | None, origin: Any = 0.0
) -> Gridded:
    """Place `values` at `times`, which count from `origin` in the unit of `clock`."""
    if np.isnan(times).any():
        raise BackwardsError(0)
    if not times.any():
        return Gridded(values)
    timeline, rate = lay_out(times, clock, fs, 0.0 if clock.unit else float(origin))
    if fs and rate is None:
        if not clock.is_named:
            return Gridded(values)
        raise ValueError(
            f"The times in {clock.title!r} step by {timeline.period:g}, which is not {fs:g} Hz in "
            "any unit. Check fs, or convert them with pandas.to_timedelta."
        )
    if rate is None and not (clock.is_named or timeline.is_regular):
        return Gridded(values)
    if excess := excess_of_gaps(timeline.length, len(times)):
        raise ValueError(f"The time index jumps. {excess} Split the signal where it does.")
    if fs and rate and abs(rate - fs) <= max(timeline.rate_error(rate), _SAME_RATE * rate):
        rate = fs
    others: tuple[OtherReading, ...] = ()
    if rate and values.ndim == 1:
        closed = [Timeline.of_rows(len(times), timeline.period)] if len(timeline.gaps) else []
        others = timeline.other_readings(values, rate, closed)
    if timeline.is_regular and timeline.length == len(times):
        return Gridded(values, rate, other_readings=others)
    grid = range(timeline.length)
    placed = [timeline.place(row.astype(np.float64), grid) for row in np.atleast_2d(values)]
    samples = np.reshape(placed, (*values.shape[:-1], -1))
    return Gridded(samples, rate, timeline.nearest_rows(grid), other_readings=others)


def _start(times: pd.Index, clock: Clock, gridded: Gridded) -> datetime | None:
    if (dated := time_index(times[:1])) is not None:
        return check_start_time(dated[0]) if dated.dtype.kind == "M" else None
    if times.dtype.kind not in "iuf":
        return time_in_text(str(times[0]))
    if not gridded.fs:
        return None
    unit = gridded.samples.shape[-1] / gridded.fs / float(times.max() - times.min())
    return time_in_count(float(times[0]), unit, clock.title)
