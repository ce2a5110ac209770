"""Predictions made of stated facts, for tests that must not depend on the weights."""

import numpy as np

from biosig_noise import Label
from biosig_noise.model import READABLE_SNR, SNR_RANGE, WINDOW_SECONDS, Noise, sample_at
from biosig_noise.quality._prediction import N_WINDOW_COLUMNS, Prediction


def prediction_of(
    n_windows,
    fs,
    *,
    label=Label.CLEAN,
    levels=None,
    present=None,
    is_quiet=None,
    hum=None,
    clipping=0,
    settling=0,
    confidence=1,
    invalid=(),
):
    """Return an ECG's prediction, with a beat each second. A fact is one value, or one a window.

    `levels` and `present` map a `Noise` to its SNR and its probability. By default there is none.
    """
    times = np.arange(0.25, n_windows * WINDOW_SECONDS)
    prediction = Prediction(
        by_window=np.zeros((n_windows, N_WINDOW_COLUMNS), np.float16),
        invalid=np.array(invalid, np.intp).reshape(-1, 3),
        steps=sample_at(np.arange(n_windows) * WINDOW_SECONDS, fs),
        confidence=np.full(n_windows, confidence, np.float32),
        times=times,
        peaks=sample_at(times, fs),
        is_inverted=False,
    )
    prediction.proba[:], prediction.snr[:] = np.eye(6)[label], SNR_RANGE[1]
    prediction.clipping[:], prediction.settling[:] = clipping, settling
    prediction.powerline[:, :2] = hum == 50, hum == 60
    for noise, snr in (levels or {}).items():
        prediction.snr[:, noise] = snr
    for noise, kind in (Noise.MOTION, Label.MOTION), (Noise.MUSCLE, Label.MUSCLE):
        prediction.presence[:, noise] = np.equal(label, kind)
    for noise, probability in (present or {}).items():
        prediction.presence[:, noise] = probability
    if is_quiet is None:
        is_quiet = prediction.snr[:, Noise.ALL] >= READABLE_SNR["ecg"]
    prediction.presence[:, Noise.ALL] = np.logical_not(is_quiet)
    return prediction
