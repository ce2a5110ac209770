"""Heart rate variability through a recording, as one table."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .._validation import Floats, check_seconds, check_share
from ..io import as_annotated, with_clock
from ..quality import QualityReport
from ._intervals import intervals_of
from ._measures import MIN_COVERAGE, MIN_SECONDS, hrv_measures


def hrv_table(
    x: Any,
    fs: float | None = None,
    modality: str | None = None,
    *,
    window: float | None = 300,
    report: QualityReport | None = None,
    min_coverage: float = MIN_COVERAGE,
    acceleration: Any = None,
    acceleration_fs: float | None = None,
    model: Any = None,
    reject_by_annotation: bool = True,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return the heart rate and its variability in each window of an ECG or PPG.

    The measures are taken over the normal (NN) intervals, as `rr_intervals` defines them. One for
    which too little is left is NaN.

    Parameters
    ----------
    x : array-like of shape (time,) or (channels, time), Recording, pandas object or mne.io.Raw
        One channel or several simultaneous ones, as in `assess`. A `Recording` from
        `open_recording` is read a piece at a time.
    fs : float, optional
        The sampling rate in Hz, unless `x` or `report` brings it.
    modality : {"ecg", "ppg"}, optional
        The kind of signal. By default that of `report`, or as in `assess`.
    window : float or None, default=300
        The seconds in a window, at least 2. None takes the whole recording as one.
    report : QualityReport, optional
        From `assess`, for this signal. By default it is assessed here.
    min_coverage : float, default=0.7
        The lowest ``coverage`` that gives measures, from 0 to 1.
    acceleration, acceleration_fs, model : optional
        Passed to `assess`, and so not to be given with `report`.
    reject_by_annotation : bool, default=True
        Take what a ``Raw``'s annotations mark as ``BAD`` for missing samples.
    n_jobs : int, optional
        The most threads to use. By default, every core that thread limits allow.

    Returns
    -------
    pandas.DataFrame
        Row i is window i, the last, shorter one too. An interval belongs to the window in which
        it ends.

        - ``start``, ``end``: seconds from the first sample.
        - ``start_time``, ``end_time``: the same by the clock, if the input states its start.
        - ``coverage``: the share of the window that usable intervals fill. Below
          `min_coverage`, every measure is NaN.
        - ``n_intervals``: the number of NN intervals.
        - ``heart_rate``: 60 s over their mean. Where they fill neither `min_coverage` nor two
          minutes, as in bigeminy, it is that of all usable intervals, and the others are NaN.
        - ``sdnn``: their standard deviation in ms. It needs four, and 8 s of them.
        - ``rmssd``: the root mean square of the successive differences, in ms.
        - ``pnn50``: the percentage of those differences that exceed 50 ms.
        - ``lf``, ``hf``, ``lf_hf``: the power in ms² at 0.04-0.15 Hz and at 0.15-0.4 Hz, and
          their ratio. They need two minutes, in runs of a minute or more.
        - ``sd1``, ``sd2``: the Poincaré plot's standard deviations across and along its
          diagonal, in ms.
        - ``corrected_share``: how much of it is marked by the user, if `report` has corrections.

    See Also
    --------
    rr_intervals : The intervals themselves.
    HRVFeatures : The same measures as a transformer of windows.
    hrv_from_peaks : The same measures for your own beats.

    Notes
    -----
    The measures and the bands are the Task Force's. Differences and Poincaré pairs are taken only
    between adjacent NN intervals, and ``pnn50`` is a share of those differences, as in SleepECG;
    NeuroKit2 divides by the number of intervals. The spectrum is one Tukey-tapered periodogram of
    each run, after cubic-spline interpolation at 4 Hz.

    Noise moves a PPG's pulses, which adds to the variability. A measure is NaN where both the
    pulses' shapes and the alternation of long and short intervals say that this jitter may have
    raised it by over 10 ms and a fifth. No measure is corrected. The rule is the package's own.

    References
    ----------
    - Task Force of the European Society of Cardiology (1996). Heart rate variability: standards of
      measurement, physiological interpretation and clinical use. Circulation 93, 1043-1065. As
      cited by SleepECG.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(150, 250, heart_rate=70, random_state=0)
    >>> ecg[70 * 250 : 118 * 250] = 0  # an electrode comes off
    >>> table = bn.hrv_table(ecg, 250, window=60)
    >>> table[["start", "end", "coverage", "heart_rate"]].round({"coverage": 1, "heart_rate": -1})
       start    end  coverage  heart_rate
    0    0.0   60.0       1.0        70.0
    1   60.0  120.0       0.2         NaN
    2  120.0  150.0       1.0        70.0
    """
    window, min_coverage = check_window(window), check_share(min_coverage, "min_coverage")
    x = as_annotated(x, reject_by_annotation)
    options = {"acceleration": acceleration, "acceleration_fs": acceleration_fs, "model": model}
    intervals, report, start_time = intervals_of(x, fs, modality, report, n_jobs, **options)
    edges = _window_edges(report.duration, window, report.fs)
    times = with_clock(pd.DataFrame({"start": edges[:-1], "end": edges[1:]}), start_time)
    table = pd.concat([times, pd.DataFrame(hrv_measures(intervals, edges, min_coverage))], axis=1)
    share = report.corrected_share(edges[:-1], edges[1:])
    return table if share is None else table.assign(corrected_share=share)


def check_window(window: Any) -> float | None:
    """Return the seconds in a window of `hrv_table`, or None for the whole recording."""
    if window is None:
        return None
    if (seconds := check_seconds(window, "window")) < MIN_SECONDS["heart_rate"]:
        raise ValueError(
            f"window={seconds:g} is too short for two beats. Give it in seconds: at least "
            f"{MIN_SECONDS['heart_rate']:g} for heart rate, and {MIN_SECONDS['rmssd']:g} for its "
            "variability."
        )
    return seconds


def _window_edges(duration: float, window: float | None, fs: float) -> Floats:
    if window is None:
        return np.array([0.0, duration])
    # A rest of less than half a sample is rounding, and no window.
    n_windows = math.ceil((duration - 0.5 / fs) / window)
    return np.append(window * np.arange(n_windows), duration)
