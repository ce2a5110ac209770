"""Scaling the filtered wave by the size of its beats, and measuring each window against that."""

import numpy as np

from .._parallel import finite_kernel, kernel
from .._validation import Array, Floats, Indices
from ..preprocessing import running_quantile
from ._aperiodicity import aperiodicity

# What is measured in each window, beside the waveform. Only the first changes with the polarity.
WINDOW_FEATURES = (
    "baseline change",
    "baseline speed",
    "size",
    "slope size",
    "quietest roughness",
    "usual roughness",
    "50 Hz",
    "60 Hz",
    "55 Hz",
    "saturation",
    "valid",
    "aperiodicity",
)
_N_FEATURES = len(WINDOW_FEATURES)
# The beat amplitude ("size") is a low quantile of the peaks nearby, and so robust to noise bursts.
_AMPLITUDE_WINDOWS, _AMPLITUDE_QUANTILE = 10, 0.35
_MIN_AMPLITUDE = 1e-6  # of the excerpt's range; below it lie the errors of single precision
_MOST_POWER = 1e4  # stronger tones are scaled down together, so that half precision holds them


def scaled(
    wave: Array,
    resampled: Array,
    slope_reach: int,
    gaps: Indices,
    valid: Floats,
    powerline: Array,
    saturation: Floats,
) -> tuple[Array, Array]:
    """Return `Inputs.rows` and `Inputs.measures`, and normalise `powerline` in place."""
    n, peaks = len(valid), np.full((2, len(valid)), np.nan)
    both = _wave_and_slope(wave, slope_reach, gaps, valid, peaks)
    sizes = np.empty((2, n))
    for row in range(2):
        sizes[row] = running_quantile(
            peaks[row], _AMPLITUDE_WINDOWS, _AMPLITUDE_WINDOWS, _AMPLITUDE_QUANTILE
        )
    sizes[np.isnan(sizes)] = 1
    median_size = running_quantile(np.where(valid > 0, sizes[0], np.nan), 20, 20, 0.5)
    mismatch = aperiodicity(both[0], n)
    measures = _measures(
        wave, resampled, sizes, median_size, mismatch, valid, powerline, saturation
    )
    return _compressed(both, sizes), measures


@finite_kernel
def _wave_and_slope(wave: Array, reach: int, gaps: Indices, valid: Floats, peaks: Floats) -> Array:
    """Return both, with zeros in the gaps, and write their `peaks` around each valid window."""
    n, length = len(valid), len(wave) // len(valid)
    both, own_peaks = np.empty((2, len(wave)), np.float32), np.empty(n, np.float32)
    masked, slope, middle, later = both[0], both[1], both[1, reach:], wave[2 * reach :]
    for i in range(len(wave)):
        masked[i], slope[i] = wave[i], 0
    for i in range(len(later)):
        middle[i] = later[i] - wave[i]
    for g in range(len(gaps)):
        for i in range(gaps[g, 0], gaps[g, 1]):
            masked[i] = slope[i] = 0
    for row in range(2):
        for w in range(n):
            window, peak = both[row, w * length :], np.float32(_MIN_AMPLITUDE)
            for i in range(length):
                peak = abs(window[i]) if abs(window[i]) > peak else peak
            own_peaks[w] = peak
        for w in range(n):
            if valid[w] > 0:
                # A second and a half holds a beat at 40 a minute, and most often at 30.
                before, after = own_peaks[w - (w > 0)], own_peaks[w + (w + 1 < n)]
                peaks[row, w] = max(max(before, after), own_peaks[w])
    return both


@finite_kernel
def _compressed(both: Array, sizes: Floats) -> Array:
    """Return wave and slope over their sizes, compressing what is far larger than a beat."""
    n, n_windows = both.shape[1], sizes.shape[1]
    half, gains = n // n_windows // 2, np.empty(n, np.float32)
    out = np.empty((n, 2), np.float32)
    for row in range(2):
        # The gain is interpolated linearly between the windows' centres.
        for part in range(2 * n_windows):
            before, after = (part - (part > 0)) // 2, min((part + 1) // 2, n_windows - 1)
            start = np.float32(3 / sizes[row, before])
            step = (np.float32(3 / sizes[row, after]) - start) / np.float32(2 * half)
            own, passed = gains[part * half :], half * (1 - part % 2)
            for i in range(half):
                own[i] = start + step * np.float32(np.int32(passed + i))
        values = both[row]
        for i in range(n):
            x = values[i] * gains[i]
            x = x / np.sqrt(np.sqrt(np.float32(1) + x * x))
            gains[i] = min(max(x, np.float32(-8)), np.float32(8))
        for i in range(n):
            out[i, row] = gains[i]
    return out


@kernel
def _measures(
    wave: Array,
    resampled: Array,
    sizes: Floats,
    median_size: Floats,
    mismatch: Array,
    valid: Floats,
    powerline: Array,
    saturation: Floats,
) -> Array:
    length = len(wave) // len(valid)
    measures, bends = np.empty((len(valid), _N_FEATURES), np.float32), np.empty(4, np.float32)
    for w in range(len(valid)):
        row, size = measures[w], sizes[0, w]
        strongest = 0.0
        for tone in range(3):
            power = powerline[w, tone] / (size * size)
            row[6 + tone] = _log_ratio(np.sqrt(power), 0.002, 0.01)
            strongest = max(strongest, power)
        for tone in range(3):
            powerline[w, tone] /= size * size * max(strongest / _MOST_POWER, 1.0)
        if valid[w] == 0:
            for i in range(_N_FEATURES):
                row[i] = 0
            continue
        # The roughness is the RMS second difference in the quietest and the median quarter.
        for quarter in range(4):
            near, total = wave[w * length + quarter * (length // 4) :], np.float32(0)
            for i in range(length // 4 - 2):
                curvature = near[i] - np.float32(2) * near[i + 1] + near[i + 2]
                total += curvature * curvature
            bends[quarter] = np.sqrt(total / (length // 4 - 2))
        a, b = min(bends[0], bends[1]), min(bends[2], bends[3])
        c, d = max(bends[0], bends[1]), max(bends[2], bends[3])
        first, last = w * length, (w + 1) * length - 1
        change = (resampled[last] - wave[last] - resampled[first] + wave[first]) / size
        row[0] = min(max(np.arcsinh(2 * change), -5.0), 5.0)
        row[1] = _log_ratio(abs(change), 0.003, 0.1)
        row[2] = _log_ratio(size / median_size[w], 0.001, 1.0)
        row[3] = 2 * _log_ratio(sizes[1, w] / size, 0.001, 0.5)
        row[4] = _log_ratio(min(a, b) / size, 0.001, 0.03)
        row[5] = _log_ratio((max(a, b) + min(c, d)) / 2 / size, 0.001, 0.03)
        row[9], row[10] = saturation[w], valid[w]
        row[11] = 2 * _log_ratio(np.float64(mismatch[w]), 0.01, 0.3) if mismatch[w] >= 0 else 0
    return measures


@kernel
def _log_ratio(ratio: float, floor: float, typical: float) -> float:
    return min(np.log((ratio + floor) / typical) / 2, 4.0)
