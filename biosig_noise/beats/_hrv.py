"""Heart rate and its variability."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.signal import welch

from .._kernels.conditioning import condition
from .._validation import Array, Floats, Modality, check_fs, check_modality
from ..features._base import Measure, WindowFeatures, check_feature_names
from ..quality import QualityReport, assess
from ..quality._stretch import SHORTEST_SECONDS
from ._detect import check_report, exact_peaks
from ._peaks import check_peaks
from .classes import classify_beats

MEASURES = ("heart_rate", "sdnn", "rmssd", "pnn50", "lf_hf")

_LEAST_SECONDS = 8.0  # of intervals, which a clean window of 10 s holds
_LEAST_INTERVALS = 4
# The 1996 Task Force asks for about two minutes to resolve the low band.
_SPECTRUM_SECONDS, _RUN_SECONDS, _BRIDGED_SECONDS = 120.0, 60.0, 5.0
_TACHOGRAM_RATE = 4
_LOW, _HIGH = (0.04, 0.15), (0.15, 0.4)


def hrv_from_peaks(
    peaks: Any, fs: float, *, report: QualityReport | None = None, normal: Any = None
) -> pd.Series:
    """Return the measures of `HRVFeatures` for beats that you already have.

    Parameters
    ----------
    peaks : array-like of int
        The sample index of each beat.
    fs : float
        The sampling rate in Hz.
    report : QualityReport, optional
        What `assess` said of the signal. Intervals that touch a gap or an unusable stretch are
        left out. Without it, every interval counts.
    normal : array-like of bool, optional
        For each beat, whether it is a normal one. Intervals beside the others are left out.

    Examples
    --------
    >>> from biosig_noise import hrv_from_peaks
    >>> hrv_from_peaks(range(0, 3000, 200), fs=250).tolist()
    [75.0, 0.0, 0.0, 0.0, nan]
    """
    check_report(report, len(getattr(report, "signal", ())))
    peaks = check_peaks(peaks, 2**53 if report is None else len(report.signal))
    is_kept = np.ones(max(len(peaks) - 1, 0), bool)
    if report is not None:
        is_kept &= report.is_usable_between(peaks[:-1], peaks[1:])
    if normal is not None:
        normal = np.asarray(normal)
        if normal.shape != peaks.shape or (normal.size and normal.dtype != bool):
            raise ValueError(
                f"normal must hold True or False for each of the {len(peaks)} peaks, such as "
                'classify_beats(signal, fs, peaks) == "N".'
            )
        is_kept &= np.logical_and(normal[:-1], normal[1:])
    return pd.Series(_measures(peaks, is_kept, check_fs(fs)), MEASURES)


def _measures(peaks: Array, is_kept: Array, fs: float) -> Floats:
    every = 1000 * np.diff(peaks) / fs
    intervals, changes = every[is_kept], np.diff(every)[is_kept[:-1] & is_kept[1:]]
    measures = np.full(len(MEASURES), np.nan)
    if len(intervals):
        measures[0] = 60_000 / intervals.mean()
    if len(intervals) >= _LEAST_INTERVALS and intervals.sum() >= 1000 * _LEAST_SECONDS:
        measures[1] = intervals.std(ddof=1)
        if len(changes) >= _LEAST_INTERVALS - 1:
            # The margin keeps a change of exactly 50 ms from counting by a rounding error.
            measures[2:4] = np.sqrt(np.mean(changes**2)), 100 * np.mean(abs(changes) > 50 + 1e-9)
        measures[4] = _low_over_high(peaks[1:][is_kept] / fs, intervals)
    return measures


def _low_over_high(times: Floats, intervals: Floats) -> float:
    """Return LF/HF over the runs that no long gap breaks."""
    breaks = np.flatnonzero(np.diff(times) > _BRIDGED_SECONDS) + 1
    powers, total = np.zeros(2), 0.0
    for run in np.split(np.arange(len(times)), breaks):
        start, end = times[run[[0, -1]]]
        if end - start < _RUN_SECONDS:
            continue
        grid = np.arange(start, end, 1 / _TACHOGRAM_RATE)
        tachogram = CubicSpline(times[run], intervals[run])(grid)
        length = min(len(grid), round(_SPECTRUM_SECONDS * _TACHOGRAM_RATE))
        frequency, density = welch(tachogram, _TACHOGRAM_RATE, nperseg=length, nfft=8 * length)
        bands = [
            density[(frequency >= low) & (frequency < high)].sum() for low, high in (_LOW, _HIGH)
        ]
        powers += (end - start) * frequency[1] * np.array(bands)
        total += end - start
    # The margin lets in a window of two minutes, whose beats do not reach its very ends.
    is_enough = total >= 0.95 * _SPECTRUM_SECONDS and powers[1] > 1e-9
    return powers[0] / powers[1] if is_enough else np.nan


class HRVFeatures(WindowFeatures):
    """Heart rate and its variability in each window of an ECG or PPG.

    Intervals that touch a gap or an unusable stretch are left out. A measure for which too
    little is left is NaN, while the row's others stand.

    - ``heart_rate``: 60 s over the mean interval. It needs one interval.
    - ``sdnn``: the intervals' standard deviation in ms. It needs four, and 8 s of them.
    - ``rmssd``: the root mean square of the changes between neighbouring intervals, in ms.
    - ``pnn50``: the percentage of those changes that exceed 50 ms.
    - ``lf_hf``: the intervals' power at 0.04-0.15 Hz over that at 0.15-0.4 Hz. It needs two
      minutes, in runs of a minute or more.

    Parameters
    ----------
    fs : float
        The sampling rate in Hz: at least 100 for ECG, and 15 for PPG.
    modality : {"ecg", "ppg"}, default="ecg"
        The kind of signal.
    features : sequence of str, optional
        The features, in the order wanted. By default, all.
    usable_only : bool, default=True
        Leave out what `assess` calls unusable. Gaps and held values are always left out.
    normal_only : bool, default=False
        Leave out the intervals beside the beats that `classify_beats` calls ectopic. For ECG.
    n_jobs : int, optional
        The most threads to use. By default, every core that thread limits allow.

    Attributes
    ----------
    window_shape_ : tuple of int
        The shape of one window.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(300, 250, heart_rate=70, random_state=0)
    >>> bn.HRVFeatures(250, features=["heart_rate"]).fit_transform([ecg]).round()
    array([[70.]])
    """

    def __init__(
        self,
        fs: float | None = None,
        modality: str = "ecg",
        *,
        features: Sequence[str] | None = None,
        usable_only: bool = True,
        normal_only: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.fs = fs
        self.modality = modality
        self.features = features
        self.usable_only = usable_only
        self.normal_only = normal_only
        self.n_jobs = n_jobs

    def _plan(self, length: int) -> tuple[list[str], Measure]:
        modality = check_modality(self.modality)
        fs = check_fs(self.fs, modality)
        names = check_feature_names(self.features, MEASURES, MEASURES)
        if self.normal_only and modality != "ecg":
            raise ValueError(
                "normal_only needs an ECG, since pulses have no classes. Leave it out."
            )
        if length < int(SHORTEST_SECONDS * fs):
            raise ValueError(
                f"The windows last {length / fs:g} s at fs={fs:g} Hz (n_features = {length}), too "
                "short for two beats. Use 10 s for the measures in time, and 2 minutes for lf_hf."
            )
        columns = [MEASURES.index(name) for name in names]
        return names, lambda rows: np.array([self._measure(x, fs, modality) for x in rows])[
            :, columns
        ]

    def _measure(self, row: Floats, fs: float, modality: Modality) -> Floats:
        places = exact_peaks(row, fs, modality, n_jobs=1)
        peaks = np.rint(places).astype(np.intp)
        if self.usable_only:
            is_kept = assess(row, fs, modality, n_jobs=1).is_usable_between(peaks[:-1], peaks[1:])
        else:
            starts, stops, _ = condition(row.copy(), fs)[0].T
            is_kept = starts.searchsorted(peaks[1:], "right") == stops.searchsorted(
                peaks[:-1], "right"
            )
        if self.normal_only:
            is_normal = ~np.isin(classify_beats(row, fs, peaks), ["S", "V", "F"])
            is_kept &= is_normal[:-1] & is_normal[1:]
        return _measures(places, is_kept, fs)

    def _with_gaps_marked(self, table: Floats) -> Floats:
        return table
