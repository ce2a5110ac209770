"""RR intervals, and running statistics over the neighbouring beats."""

import numpy as np

from .._validation import Array, Floats
from ..preprocessing import running_mean, running_quantile

_SHORTEST, _LONGEST = 0.15, 3.0  # seconds; in a longer one, beats were likely left out


def running(
    values: Floats, count: int, quantile: float | None = 0.5, among: Array | bool = True
) -> Floats:
    """Return, at every beat, a quantile (or the mean) of the nearest `count` beats `among` some.

    NaN is ignored. If `among` leaves no value, all beats are used.
    """
    is_known = np.isfinite(values)
    chosen = np.flatnonzero(is_known & among if (is_known & among).any() else is_known)
    if not len(chosen):
        return np.full(len(values), np.nan)
    window = values[chosen].astype(np.float64), count // 2, (count - 1) // 2
    summary = running_mean(*window) if quantile is None else running_quantile(*window, quantile)
    return np.interp(np.arange(len(values)), chosen, summary)


def pre_rr_intervals(times: Floats, follows_gap: Array) -> Floats:
    """Return the RR interval before each beat in seconds, or NaN across a gap."""
    intervals = np.maximum(np.diff(times, prepend=np.nan), _SHORTEST)
    return np.where(follows_gap | (intervals > _LONGEST), np.nan, intervals)


def log_rr_ratio(intervals: Floats, count: int = 32) -> Floats:
    """Return the log of each RR interval over the local mean: below 0 is premature.

    A premature beat and its compensatory pause cancel in the mean, while the median would follow
    the premature beats once they are the majority.
    """
    return np.nan_to_num(np.log(intervals / running(intervals, count, None)))
