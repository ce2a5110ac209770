"""Heart rate variability of beats that a user brings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._validation import Array, check_fs, check_rate_agrees, check_share
from ..beats import check_peaks, time_peaks
from ..features import check_feature_names
from ..quality import QualityReport
from ._intervals import LONGEST, adjacent, classify_intervals
from ._measures import DEFAULT_FEATURES, MIN_COVERAGE, MIN_SECONDS, hrv_measures
from ._morphology import Morphology


def hrv_from_peaks(
    peaks: Any,
    fs: float | None = None,
    *,
    report: QualityReport | None = None,
    normal: Any = None,
    normal_only: bool = True,
    features: Sequence[str] | None = None,
    min_coverage: float = MIN_COVERAGE,
) -> pd.Series:
    """Return the measures of `hrv_table` for beats that you already have.

    They are taken over the NN intervals, as `rr_intervals` defines them.

    Parameters
    ----------
    peaks : array-like of int
        The sample index of each beat.
    fs : float, optional
        The sampling rate in Hz, unless `report` brings it.
    report : QualityReport, optional
        From `assess`, for the signal. With it, the beats are timed between samples, an ECG's
        morphology helps to find ectopic beats, and unusable stretches are left out. Without it,
        timing alone decides, and an interval above 3 s is a gap.
    normal : array-like of bool, optional
        Your own labels: for each beat, whether it is normal. They replace the search for ectopic
        beats, and the RR intervals next to the others are always left out.
    normal_only : bool, default=True
        If False, take every usable interval, also those of ectopic, missed and extra beats.
    features : sequence of str, optional
        The measures, in the order wanted. By default ``heart_rate``, ``sdnn``, ``rmssd``, ``pnn50``
        and ``lf_hf``. ``lf``, ``hf``, ``sd1`` and ``sd2`` can be named too.
    min_coverage : float, default=0.7
        The lowest coverage of the report's signal that gives measures, as in `hrv_table`. Pass 0
        for the peaks of only a part of it. Bare peaks have no such limit, since the signal's
        length is unknown.

    Notes
    -----
    `hrv_table` defines and cites the measures. Whole-sample peaks carry a rounding error, which
    adds to the variability. Below 250 Hz and with no report, its expected part is subtracted. Below
    100 Hz, a measure that it dominates is NaN.

    Examples
    --------
    >>> from biosig_noise import hrv_from_peaks
    >>> peaks = [peak for peak in range(0, 6000, 200) if peak != 3000]  # one beat is missed
    >>> hrv_from_peaks(peaks, fs=250).round(3).tolist()
    [75.0, 0.0, 0.0, 0.0, nan]
    """
    names = check_feature_names(features, list(MIN_SECONDS), list(DEFAULT_FEATURES))
    min_coverage = check_share(min_coverage, "min_coverage")
    if report is None:
        fs = check_fs(fs)
    elif isinstance(report, QualityReport):
        check_rate_agrees(fs, report.fs, "The report's signal")
        fs = report.fs
    else:
        raise TypeError(f"report must be what assess returns; got {type(report).__name__}.")
    peaks = check_peaks(peaks, 2**53 if report is None else len(report.signal))
    labels = None if normal is None else _check_labels(normal, len(peaks))
    times, resolution = time_peaks(peaks, fs, report)
    if report is None:
        usable = np.diff(times) <= LONGEST
    else:
        usable = report.has_usable_beats_between(peaks[:-1], peaks[1:])
    shapes = Morphology.of(peaks, times, report)
    intervals = classify_intervals(
        times, usable, shapes, resolution=resolution, normal_beats=labels
    )
    if not normal_only:
        is_labelled = False if labels is None else adjacent(~labels)
        intervals = intervals.with_normal(intervals.usable & np.logical_not(is_labelled))
    if report is None:
        measures = hrv_measures(intervals, np.array([0, np.max(times, initial=0) + 1]), 0)
    else:
        measures = hrv_measures(intervals, np.array([0, report.duration]), min_coverage)
    return pd.Series({name: measures[name][0] for name in names})


def _check_labels(normal: Any, n_peaks: int) -> Array:
    labels = np.asarray(normal)
    if labels.shape != (n_peaks,) or (n_peaks and labels.dtype != bool):
        raise ValueError(
            f"normal must hold True or False for each of the {n_peaks} peaks, such as "
            'symbols == "N". Leave it out to have the ectopic beats found.'
        )
    return labels.astype(bool)
