"""A row of named features for each beat."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..._validation import Floats, Indices
from ...io import Samples
from .._running import log_rr_ratio, pre_rr_intervals, running
from .._segmenter import peaks_of
from .._trace import as_ecg
from .._waves import Beats, map_beats
from ._shape import OFFSETS, dominant_beats, shape_features
from ._timing import timing_features

FEATURES = (
    *("interval_vs_local", "interval_vs_long_run", "interval_vs_slower", "next_interval_vs_local"),
    *("irregularity", "earliness", "long_run_earliness", "pause"),
    *("qrs_unlikeness", "qrs_surprise", "qrs_size_ratio", "qrs_slope_ratio", "qrs_width"),
    *("qrs_width_ratio", "qrs_duration", "t_surprise", "noise"),
    *("p_likeness", "p_steadiness", "p_loss", "p_surprise"),
    *("peer_interval", "peer_next_interval", "peer_p_likeness", "peer_qrs_unlikeness"),
    "spike",
)
_FEWEST_BEATS = 4


def beat_features(
    signal: Any, fs: float | None = None, peaks: Any = None, *, n_jobs: int | None = None
) -> pd.DataFrame:
    """Describe each beat of an ECG against the patient's own rhythm and dominant beat.

    The features do not depend on unit, offset or polarity. The manual's page on heartbeats defines
    each.

    Parameters
    ----------
    signal : array-like of shape (time,), Recording, pandas.Series or mne.io.Raw
        One channel of ECG, with NaN for missing samples.
    fs : float, optional
        The sampling rate in Hz, at least 100. It may be left out if the input states it.
    peaks : array-like of int, optional
        The sample index of every beat, not of a selection. By default, from `detect_beats`.
    n_jobs : int, optional
        The most threads to use. By default, every core that thread limits allow.

    Returns
    -------
    pandas.DataFrame
        A row for each peak. It is NaN for a beat with a dropout or a flatline, and for all if
        fewer than four can be compared.

    Notes
    -----
    The features are RR ratios, and distances of the P wave, QRS complex and T wave from a running
    template of the dominant beat. The waves lie at fixed offsets from the QRS complex, and are not
    delineated. The set is the package's own.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(60, 250, random_state=0)
    >>> bn.beat_features(ecg, 250).columns[:2].tolist()
    ['interval_vs_local', 'interval_vs_long_run']
    """
    signal, fs = as_ecg(signal, fs)
    peaks = peaks_of(signal, fs, peaks)
    table = np.full((len(peaks), len(FEATURES)), np.nan)

    map_features(table.__setitem__, signal, fs, peaks, n_jobs)
    return pd.DataFrame(table, columns=FEATURES, copy=False)


def map_features(
    work: Callable[[Indices, Floats], None],
    signal: Samples,
    fs: float,
    peaks: Indices,
    n_jobs: int | None,
) -> None:
    """Call `work` with the places and the `FEATURES` of each block of beats that has them."""

    def describe(beats: Beats) -> None:
        if len(beats.rows) >= _FEWEST_BEATS:
            features = _describe(beats)
            work(beats.rows, np.column_stack([features[name] for name in FEATURES]))

    map_beats(describe, signal, fs, peaks, OFFSETS, n_jobs)


def _describe(beats: Beats) -> dict[str, Any]:
    waves = (beats.waves / np.median(np.abs(beats.waves).max(axis=1))).astype(np.float32)
    intervals = pre_rr_intervals(beats.times, beats.follows_gap)
    rr_ratio = log_rr_ratio(intervals)
    is_dominant = dominant_beats(waves, rr_ratio)
    features = timing_features(intervals, is_dominant) | shape_features(
        waves, is_dominant, rr_ratio
    )
    return features | {"spike": np.log(running(beats.spikes, 1) + 0.1)}
