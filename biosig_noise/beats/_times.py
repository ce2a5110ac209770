"""Sub-sample times for a user's peaks."""

import numpy as np

from .._validation import Floats, Indices
from ..preprocessing import nearest
from ..quality import QualityReport

_SAME_BEAT = 0.06  # seconds by which two detectors' marks may differ, beyond their usual offset


def time_peaks(peaks: Indices, fs: float, report: QualityReport | None) -> tuple[Floats, float]:
    """Return the times of a user's peaks, and the seconds that they are still rounded to.

    With a report, each peak takes the time of the detected beat that it marks.
    """
    rounded = peaks / fs
    if report is None or not len(peaks):
        return rounded, 1 / fs
    samples, times = report.peaks, report.beat_times
    if not len(samples):
        return rounded, 1 / fs
    # The user may mark another point of each beat, such as the foot of a pulse.
    moved = peaks + np.median(samples[nearest(samples, peaks)] - peaks)
    beats = nearest(samples, moved)
    is_matched = abs(samples[beats] - moved) <= _SAME_BEAT * fs + 1
    is_matched &= nearest(moved, samples)[beats] == np.arange(len(peaks))
    if is_matched.mean() < 0.5:
        return rounded, 1 / fs
    delay = np.median((times[beats] - rounded)[is_matched])
    timed = np.where(is_matched, times[beats], rounded + delay)
    # Two peaks a few samples apart may have changed order.
    is_rising = np.diff(timed) > 0
    is_in_order = np.r_[True, is_rising] & np.r_[is_rising, True]
    timed = np.where(is_in_order, timed, rounded + delay)
    return (timed, 0.0) if (np.diff(timed) > 0).all() else (rounded, 1 / fs)
