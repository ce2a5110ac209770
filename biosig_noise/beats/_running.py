"""Summaries of the beats around each beat."""

import numpy as np
import pandas as pd

from .._validation import Array, Floats

_SHORTEST, _LONGEST = 0.15, 3.0  # seconds; in a longer one, beats were likely left out


def running(
    values: Floats, count: int, quantile: float | None = 0.5, among: Array | bool = True
) -> Floats:
    """Return, at every beat, a quantile (or the mean) of the nearest `count` beats `among` some.

    Missing values are passed over. If there are no others, all beats stand in for those chosen.
    """
    is_known = np.isfinite(values)
    chosen = np.flatnonzero(is_known & among if (is_known & among).any() else is_known)
    if not len(chosen):
        return np.full(len(values), np.nan)
    window = pd.Series(values[chosen]).rolling(count, min_periods=1, center=True)
    summary = window.mean() if quantile is None else window.quantile(quantile)
    return np.interp(np.arange(len(values)), chosen, summary)


def intervals_before(times: Floats, follows_gap: Array) -> Floats:
    """Return the seconds since the beat before, or NaN where that beat was not seen."""
    intervals = np.maximum(np.diff(times, prepend=np.nan), _SHORTEST)
    return np.where(follows_gap | (intervals > _LONGEST), np.nan, intervals)


def lateness(intervals: Floats, count: int = 32) -> Floats:
    """Return the log of each interval over the mean of its neighbours: below 0 is early.

    The mean, since an early beat and its pause cancel in it, while the median follows the early
    beats as soon as they are the majority.
    """
    return np.nan_to_num(np.log(intervals / running(intervals, count, None)))
