"""Finding heartbeats."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, find_peaks, sosfiltfilt

from .._validation import Indices, as_channel, check_fs, check_modality

if TYPE_CHECKING:
    from ..quality import QualityReport


def detect_beats(
    signal: Any, fs: float, modality: str = "ecg", *, report: "QualityReport | None" = None
) -> Indices:
    """Return the sample index of each heartbeat."""
    kind = check_modality(modality)
    fs, samples = check_fs(fs, kind), as_channel(signal)
    known = np.flatnonzero(np.isfinite(samples))
    if len(known) < 2 * fs or not np.ptp(samples[known]):
        return np.empty(0, np.intp)
    filled = np.interp(np.arange(len(samples)), known, samples[known])
    band = (5, 25) if kind == "ecg" else (0.5, 6)
    wave = sosfiltfilt(butter(2, band, "bandpass", fs=fs, output="sos"), filled)
    if kind == "ecg":
        wave = np.sqrt(np.abs(uniform_filter1d(wave**2, int(0.08 * fs))))
    peaks = find_peaks(wave, 0.35 * np.percentile(wave, 98), distance=0.25 * fs)[0]
    return peaks if report is None else peaks[report.usable_mask[peaks]]
