"""From the time index of a pandas object to samples on a regular grid."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._validation import Array, Indices, rates_agree, time_index
from ._decoding import excess_of_gaps
from ._table.cells import names_time, seconds_in, words
from ._table.clock import stated_unit, unit_of_bare_times
from ._table.start import time_in_count
from ._table.timeline import find_timeline

_SAME_RATE = 1e-3  # A step of whole microseconds puts 360 Hz at 360.1.


class Gridded(NamedTuple):
    """Samples at a constant rate."""

    samples: Array
    fs: float | None  # None if the times are too few or too coarse to tell.
    rows: Indices | None  # The row nearest to each sample, or -1 in a hole. None if they coincide.


def times_of(index: pd.Index, fs: float | None) -> pd.Index | None:
    """Like `time_index`, and also for numbers that are named as times, if their unit is clear."""
    name = index.name if isinstance(index.name, str) and index.dtype.kind in "iuf" else ""
    says_time = names_time(name) or any(x == "t" or seconds_in(x) for x in words(name)[:1])
    if not says_time or len(index) < 2 or not index[-1] > index[0]:
        return time_index(index)
    first, elapsed = float(index[0]), np.asarray(index - index[0], dtype=np.float64)
    unit = stated_unit(name)
    if unit is None and index.is_monotonic_increasing and np.isfinite(elapsed[-1]):
        period = find_timeline(elapsed).period
        counts_samples = fs and rates_agree(period, 1.0)
        unit = 1 / fs if fs and counts_samples else unit_of_bare_times(name, first, period, fs)
    if unit is None:
        return None
    times, start = pd.to_timedelta(elapsed * unit, unit="s"), time_in_count(first, unit, name)
    return times + pd.Timestamp(start) if start else times


def on_grid(values: Array, times: pd.Index, fs: float | None) -> Gridded:
    """Place `values`, whose last axis has these times, as the readers place a table's rows."""
    if times.hasnans or not times.is_monotonic_increasing:
        raise ValueError(
            "The time index runs backwards or holds NaT. Drop the rows without a time and call "
            "sort_index(), or pass separate recordings as a list."
        )
    if len(times) < 2 or times[0] == times[-1]:
        return Gridded(values, None, None)
    elapsed: Any = (times - times[0]) / pd.Timedelta(seconds=1)
    timeline = find_timeline(np.array(elapsed, dtype=np.float64))
    if excess := excess_of_gaps(timeline.length, len(times)):
        raise ValueError(f"The time index jumps. {excess} Split the signal where it does.")

    rate = float(1 / timeline.period)
    error = timeline.rate_error(rate)
    if fs is not None and abs(rate - fs) <= max(error, _SAME_RATE * rate):
        rate = fs
    elif abs(rate - round(rate)) <= error:
        rate = float(round(rate))
    if timeline.is_regular and timeline.length == len(times):
        return Gridded(values, rate, None)
    grid = range(timeline.length)
    placed = [timeline.place(row.astype(np.float64), grid) for row in np.atleast_2d(values)]
    return Gridded(np.reshape(placed, (*values.shape[:-1], -1)), rate, timeline.nearest_rows(grid))
