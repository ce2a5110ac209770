"""From seconds since the first sample to clock time."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd


def check_start_time(value: Any) -> datetime | None:
    """Return a clock time as a plain datetime, which reaches any year, or None."""
    if value is None or value is pd.NaT:
        return None
    if isinstance(value, np.datetime64):
        return check_start_time(pd.Timestamp(value))
    if not isinstance(value, datetime):
        raise TypeError(
            f"start_time must be a datetime or None; got {value!r}. For text, use "
            "datetime.fromisoformat."
        )
    return value.to_pydatetime(warn=False) if isinstance(value, pd.Timestamp) else value


def read_time(text: str, *forms: str) -> datetime | None:
    """Return the time in a text by the first of `strptime`'s forms that fits, or None."""
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None


def time_after(start_time: datetime | None, seconds: float) -> datetime | None:
    """Return the clock time some seconds later, also across a change to or from summer time."""
    if start_time is None:
        return None
    if start_time.tzinfo is None:
        return start_time + timedelta(seconds=seconds)
    return (start_time.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(start_time.tzinfo)


def clock_times(start_time: datetime | None, seconds: Any) -> pd.DatetimeIndex:
    """Return `time_after` for many times, to the microsecond. With no start they are NaT."""
    zone = start_time and start_time.tzinfo
    if start_time and zone:
        start_time = start_time.astimezone(UTC).replace(tzinfo=None)
    elapsed = np.rint(np.asarray(seconds, np.float64) * 1e6).astype("timedelta64[us]")
    times = pd.DatetimeIndex(np.datetime64(start_time, "us") + elapsed)
    return times.tz_localize(UTC).tz_convert(zone) if zone else times


def with_clock(table: pd.DataFrame, start_time: datetime | None) -> pd.DataFrame:
    """Add the clock times of a table's ``start`` and ``end``, if the first sample's is known."""
    if start_time is None:
        return table
    return table.assign(
        start_time=clock_times(start_time, table["start"]),
        end_time=clock_times(start_time, table["end"]),
    )
