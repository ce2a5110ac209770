"""The step that turns an ECG into a matrix of beats."""

from collections.abc import Collection
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from .._validation import (
    Array,
    Floats,
    Indices,
    check_choice,
    check_seconds,
    refuse_cross_val_predict,
)
from ..io import BEAT_RATE, TABLE_COLUMNS, Samples, split_recordings, take
from ..windows import ArrayTransformer
from ._detect import detect_beats
from ._peaks import check_peaks
from ._running import running
from ._trace import Trace, as_ecg
from ._waves import LONGEST_DROPOUT, Beats, map_beats, offsets_between

_LONGEST_SIDE = 1.5
_TABLE_BEATS = 1000


class BeatSegmenter(ArrayTransformer):
    """Cut an ECG into a matrix with a row for each beat, at 125 Hz whatever the signal's rate.

    Row i is always peak i. A beat at the recording's edge is padded with the edge's value, and
    one with a dropout or a flatline gets a row of NaN.

    Parameters
    ----------
    fs : float, optional
        The sampling rate in Hz, at least 100. It may be left out if the recordings state it.
    before, after : float, default=0.28 and 0.4
        The seconds to keep on either side of the QRS complex, up to 1.5.
    form : {"aligned", "table"}, default="aligned"
        Aligned beats are filtered to 0.7-35 Hz, centred on the QRS complex, moved to a baseline
        of 0 and normalised. The table's form is that of the Kaggle heartbeat tables: 187 columns
        from the R peak on, for 1.2 median RR intervals, scaled from 0 to 1 and padded with zeros.
        It ignores the other options.
    normalize : {"recording", "beat"}, default="recording"
        Divide by the median of the beats' Euclidean norms, or each beat by its own.

    Notes
    -----
    The aligned form is the preprocessing of the first work below, which gives no formulas: we take
    a beat's median as its DC level, and its norm as the "intensity". The table's form follows
    Kachuee et al., but takes the median RR interval over 13 beats and scales each beat, where they
    do both for each 10 s window. Its R peaks are yours or those of `detect_beats`, not theirs.

    References
    ----------
    - *Classification of ECG Signals by Unsupervised Learning*. Project report, PSPL laboratory.
    - Kachuee, Fazeli & Sarrafzadeh (2018). ECG heartbeat classification: a deep transferable
      representation. arXiv:1805.00794. As described in the README of
      https://github.com/Srinivas-Natarajan/Heart-Arrhythmia-Classification.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg, peaks = bn.datasets.simulate_ecg(60, 250, random_state=0, return_beats=True)
    >>> bn.BeatSegmenter(250).fit_transform(ecg).shape == (len(peaks), 86)
    True
    >>> bn.BeatSegmenter(250, form="table").transform(ecg, peaks[:3]).shape
    (3, 187)
    """

    def __init__(
        self,
        fs: float | None = None,
        before: float = 0.28,
        after: float = 0.4,
        *,
        form: str = "aligned",
        normalize: str = "recording",
    ) -> None:
        self.fs = fs
        self.before = before
        self.after = after
        self.form = form
        self.normalize = normalize

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the recordings. Nothing is learnt.

        Parameters
        ----------
        X : array-like or list of array-like
            One recording, or several.
        y : None
            Ignored.
        """
        for recording in split_recordings(X)[0]:
            as_ecg(recording, self.fs)
        self.offsets()
        return self

    def transform(self, X: Any, peaks: Any = None) -> Floats:
        """Return the beats of all recordings, in order. It needs no `fit`.

        Parameters
        ----------
        X : array-like or list of array-like
            One recording, or several, each of one channel.
        peaks : array-like or list of array-like, optional
            The sample index of each beat, for each recording. By default, from `detect_beats`.
        """
        offsets = self.offsets()
        recordings, is_single = split_recordings(X)
        given = [peaks] * len(recordings) if is_single or peaks is None else list(peaks)
        if len(given) != len(recordings):
            raise ValueError(
                f"There are {len(recordings)} recordings, but peaks has {len(given)} entries. "
                "Give an array of sample indices for each."
            )
        parts = []
        for recording, own in zip(recordings, given, strict=True):
            signal, fs = as_ecg(recording, self.fs)
            own = peaks_of(signal, fs, own)
            if self.form.lower() == "table":
                parts.append(_table_rows(signal, fs, own))
            else:
                parts.append(self._aligned(signal, fs, own, offsets))
        refuse_cross_val_predict(
            len(signal) if is_single else len(recordings),
            sum(map(len, parts)),
            "Pass it the beats and the rest of the pipeline, with their recordings as groups.",
        )
        return np.concatenate(parts)

    def fit_transform(self, X: Any, y: Any = None, peaks: Any = None) -> Floats:
        """Check the parameters, and return the beats.

        Parameters
        ----------
        X, peaks
            As in `transform`.
        y
            Ignored.
        """
        is_flat = isinstance(y, Collection) and all(isinstance(x, Integral) for x in y)
        if peaks is None and is_flat and len(y) > 2 and (np.diff(np.asarray(y, int)) > 1).all():
            raise ValueError("The second argument is y, but looks like peaks. Pass it as peaks=.")
        return self.fit(X).transform(X, peaks)

    def offsets(self) -> Floats:
        """Return each column's time, in seconds from its beat."""
        check_choice(self.normalize, "normalize", ("recording", "beat"))
        if check_choice(self.form, "form", ("aligned", "table")) == "table":
            return np.arange(TABLE_COLUMNS) / BEAT_RATE
        sides = check_seconds(self.before, "before"), check_seconds(self.after, "after")
        if max(sides) > _LONGEST_SIDE:
            raise ValueError(
                f"before and after are seconds, at most {_LONGEST_SIDE}; got {sides[0]:g} and "
                f"{sides[1]:g}."
            )
        return offsets_between(*sides)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the columns' names, such as ``-280ms``.

        Parameters
        ----------
        input_features : array-like of str, optional
            Ignored.
        """
        return np.array([f"{1000 * offset:.0f}ms" for offset in self.offsets()], dtype=object)

    def _aligned(self, signal: Samples, fs: float, peaks: Indices, offsets: Floats) -> Floats:
        matrix = np.full((len(peaks), len(offsets)), np.nan)

        def fill(beats: Beats) -> None:
            matrix[beats.rows] = beats.waves - np.median(beats.waves, axis=1, keepdims=True)

        map_beats(fill, signal, fs, peaks, offsets)
        norm = np.hypot.reduce(matrix, axis=1, keepdims=True)
        if self.normalize.lower() == "recording" and np.isfinite(norm).any():
            norm = np.nanmedian(norm)
        matrix /= np.where(norm > 0, norm, 1)
        return matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.allow_nan = True
        return tags


def peaks_of(signal: Samples, fs: float, peaks: Any) -> Indices:
    """Return a user's peaks, checked, or else the detector's."""
    return detect_beats(signal, fs) if peaks is None else check_peaks(peaks, len(signal))


def _table_rows(signal: Samples, fs: float, peaks: Indices) -> Floats:
    rows = np.empty((len(peaks), TABLE_COLUMNS))
    times = np.arange(TABLE_COLUMNS) / BEAT_RATE
    intervals = np.diff(peaks, append=np.nan) / fs
    seconds = np.minimum(1.2 * np.nan_to_num(running(intervals, 13), nan=1.0), times[-1])
    for start in range(0, len(peaks), _TABLE_BEATS):
        block = slice(start, start + _TABLE_BEATS)
        first = max(peaks[start] - round(fs), 0)
        own = peaks[block] - first
        trace = Trace.of(take(signal, first, first + own[-1] + round(3 * fs)), fs, 250, 55)
        places = trace.places(own[:, None] + times * fs)
        waves = np.interp(places, np.arange(len(trace.values)), trace.values)
        is_kept = times <= seconds[block, None]
        waves -= waves.min(axis=1, keepdims=True, where=is_kept, initial=np.inf)
        waves *= is_kept
        waves /= waves.max(axis=1, keepdims=True).clip(1e-6)
        waves[trace.invalid_seconds(own, own + seconds[block] * fs) > LONGEST_DROPOUT] = np.nan
        rows[block] = waves
    return rows
