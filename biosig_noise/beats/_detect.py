"""Finding heartbeats, which the network behind `assess` does."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._validation import Indices
from ..io import as_annotated, as_signals
from ..quality import SHORTEST_SECONDS, QualityReport, report_of


def detect_beats(
    signal: Any,
    fs: float | None = None,
    modality: str | None = None,
    *,
    report: QualityReport | None = None,
    reject_by_annotation: bool = True,
    n_jobs: int | None = None,
) -> Indices:
    """Find the R peaks of an ECG, or the systolic peaks of a PPG.

    It needs no filtering and no particular unit or polarity. Dropouts, flatlines and ventricular
    fibrillation have no beats. In noise it gives those that are about as likely as not or likelier:
    pass `report` to keep only the reliable ones.

    Parameters
    ----------
    signal : array-like, Recording, pandas object or mne.io.Raw
        One channel or several simultaneous ones, as in `assess`.
    fs : float, optional
        The sampling rate in Hz: at least 100 for ECG, and 15 for PPG. It may be left out if
        the input or the report states it, as in `as_signal`.
    modality : {"ecg", "ppg"}, optional
        The kind of signal. By default what the input or the report states, or else ECG.
    report : QualityReport, optional
        From `assess`, for this signal. Beats in its unusable stretches are left out.
    reject_by_annotation : bool, default=True
        Take what a ``Raw``'s annotations mark as ``BAD`` for missing samples.
    n_jobs : int, optional
        The most threads to use. By default, every core that thread limits allow.

    Returns
    -------
    ndarray of shape (n_beats,)
        Rising sample indices. They count the samples that a time index lacks too.

    Notes
    -----
    The beats are the maxima of the heatmap from the U-Net that `assess` describes and cites. A peak
    that noise or a broad top has moved is put at the running median of the peaks' offsets from
    those maxima, so that it adds no jitter to the RR intervals.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg, truth = bn.datasets.simulate_ecg(60, 250, random_state=0, return_beats=True)
    >>> int(abs(bn.detect_beats(-ecg, 250) - truth).max()) <= 1
    True
    """
    signal = as_annotated(signal, reject_by_annotation)
    signals = as_signals(signal, fs, modality, report=report)
    if report is None and len(signals[0].samples) < (least := SHORTEST_SECONDS * signals[0].fs):
        padding = np.full(round(least), np.nan)
        signals = [replace(own, samples=np.append(own.samples[:], padding)) for own in signals]
    own, gate = report_of(signals, None, None, report, n_jobs)
    return own.peaks if report is None else own.peaks[gate.is_usable_at(own.peaks)]
