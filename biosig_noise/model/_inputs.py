"""From raw samples to the network's input. Nothing in it depends on gain or offset."""

import math
from typing import NamedTuple, Self

import numpy as np

from .._parallel import finite_kernel, kernel
from .._validation import Array, Floats, Indices
from ..io import Samples, take
from ..preprocessing import (
    SATURATION_SECONDS,
    band_pass,
    condition,
    covered,
    merged,
    powerline_powers,
    resample,
    running_quantile,
    saturated_shares,
    sinc_table,
)
from ._aperiodicity import aperiodicity
from ._config import WINDOW_SECONDS, Config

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
_BRIDGED_SECONDS = 0.04  # a shorter dropout is interpolated, and counts as valid
# The beat amplitude ("size") is a low quantile of the peaks nearby, and so robust to noise bursts.
_AMPLITUDE_WINDOWS, _AMPLITUDE_QUANTILE = 10, 0.35
_MIN_AMPLITUDE = 1e-6  # of the excerpt's range; below it lie the errors of single precision


def sample_at(seconds: Array, fs: float) -> Indices:
    """Return the sample nearest to each time."""
    return np.floor(seconds * fs + 0.5).astype(np.intp)


def window_start(window: int, fs: float) -> int:
    """Return a window's first sample."""
    return math.floor(window * WINDOW_SECONDS * fs + 0.5)


def count_windows(n_samples: int, fs: float) -> int:
    """Return how many windows cover a recording, the last of which may be short."""
    return math.ceil((n_samples - 0.5) / (fs * WINDOW_SECONDS))


def long_gaps(invalid: Indices, fs: float) -> Indices:
    """Return the start and stop of the dropouts and flatlines that are too long to bridge."""
    gaps = merged(invalid)  # lost samples can cut a flatline into runs that are each short
    return gaps[gaps[:, 1] - gaps[:, 0] > max(1, _BRIDGED_SECONDS * fs)]


class Inputs(NamedTuple):
    """Some consecutive windows of a recording, as the network takes them."""

    rows: Array  # (time, 2): the wave and its slope, each over its local amplitude, and compressed
    measures: Array  # (windows, len(WINDOW_FEATURES))
    wave: Array  # filtered and resampled only, to place the peaks on
    powerline: Array  # (windows, 3): the power at 50, 60 and 55 Hz, over the amplitude squared
    invalid: Indices  # start, stop and kind of each dropout or flatline, in the recording's samples
    gaps: Indices  # start and stop in `wave` of those that are too long to bridge

    @classmethod
    def of(cls, signal: Samples, fs: float, windows: range, config: Config) -> Self:
        """Take some windows of a one-channel recording. Only their samples are read."""
        borders = sample_at(np.arange(windows.start, windows.stop + 1) * WINDOW_SECONDS, fs)
        first, origin = borders[0], windows.start * WINDOW_SECONDS * fs
        samples = take(signal, first, borders[-1])
        invalid, _ = condition(samples, fs)

        low, passed, stopped = config.band
        table = sinc_table(fs, passed, stopped)
        pad = table.shape[1]
        padded = np.empty(borders[-1] - first + 2 * pad, np.float32)
        padded[pad : pad + len(samples)] = samples
        padded[:pad], padded[pad + len(samples) :] = samples[0], samples[-1]
        n = round(len(windows) * WINDOW_SECONDS * config.rate)
        resampled = resample(padded, table, pad + origin - first, fs / config.rate, n)
        wave = band_pass(resampled, config.rate, low)

        gaps = long_gaps(invalid, fs)
        if len(samples) < borders[-1] - first:
            gaps = np.vstack([gaps, [len(samples), borders[-1] - first]])
        borders -= first
        valid = 1 - covered(gaps, borders) / np.diff(borders)
        gaps = sample_at((gaps + first - origin) / fs, config.rate).clip(0, n)

        starts = borders + pad
        powerline = powerline_powers(padded, starts[:-1], int(fs * WINDOW_SECONDS), fs)
        reach = round(SATURATION_SECONDS / WINDOW_SECONDS)
        saturation = saturated_shares(padded, np.minimum(starts, pad + len(samples)), reach)
        rows, measures = _scaled(
            wave, resampled, config.slope_reach, gaps, valid, powerline, saturation
        )
        invalid[:, :2] += first
        return cls(rows, measures, wave, powerline, invalid, gaps)

    @property
    def valid(self) -> Array:
        """Each window's share of samples that lie in no gap."""
        return self.measures[..., WINDOW_FEATURES.index("valid")]

    @property
    def saturation(self) -> Array:
        """Each window's share of saturated samples."""
        return self.measures[..., WINDOW_FEATURES.index("saturation")]

    def inverted(self) -> Self:
        """Return the inputs of the same signal with its polarity inverted."""
        measures = self.measures.copy()
        measures[..., 0] *= -1
        return self._replace(rows=-self.rows, measures=measures, wave=-self.wave)


@kernel
def _scaled(
    wave: Array,
    resampled: Array,
    slope_reach: int,
    gaps: Indices,
    valid: Floats,
    powerline: Array,
    saturation: Floats,
) -> tuple[Array, Array]:
    """Return `Inputs.rows` and `Inputs.measures`, and normalise `powerline` in place."""
    length = len(wave) // len(valid)
    masked, slope = wave.copy(), np.zeros_like(wave)
    for i in range(slope_reach, len(wave) - slope_reach):
        slope[i] = wave[i + slope_reach] - wave[i - slope_reach]
    for g in range(len(gaps)):
        for i in range(gaps[g, 0], gaps[g, 1]):
            masked[i] = slope[i] = 0
    size, slope_size = _amplitude(masked, valid), _amplitude(slope, valid)
    rows = np.empty((len(wave), 2), np.float32)
    _compress(masked, size, rows[:, 0])
    _compress(slope, slope_size, rows[:, 1])

    median_size = running_quantile(np.where(valid > 0, size, np.nan), 20, 20, 0.5)
    roughness, mismatch = _roughness(wave, len(valid)), aperiodicity(masked, len(valid))
    measures = np.zeros((len(valid), _N_FEATURES), np.float32)
    for w in range(len(valid)):
        for tone in range(3):
            powerline[w, tone] /= size[w] ** 2
        if valid[w] == 0:
            continue
        first, last = w * length, (w + 1) * length - 1
        change = (resampled[last] - wave[last] - resampled[first] + wave[first]) / size[w]
        row = measures[w]
        row[0] = min(max(np.arcsinh(2 * change), -5), 5)
        row[1] = _log_ratio(abs(change), 0.003, 0.1)
        row[2] = _log_ratio(size[w] / median_size[w], 0.001, 1)
        row[3] = 2 * _log_ratio(slope_size[w] / size[w], 0.001, 0.5)
        for i in range(2):
            row[4 + i] = _log_ratio(roughness[w, i] / size[w], 0.001, 0.03)
        for tone in range(3):
            row[6 + tone] = _log_ratio(np.sqrt(powerline[w, tone]), 0.002, 0.01)
        row[9], row[10] = saturation[w], valid[w]
        row[11] = 2 * _log_ratio(mismatch[w], 0.01, 0.3) if mismatch[w] >= 0 else 0
    return rows, measures


@kernel
def _log_ratio(ratio: float, floor: float, typical: float) -> float:
    return min(np.log((ratio + floor) / typical) / 2, 4)


@kernel
def _amplitude(values: Array, valid: Floats) -> Floats:
    """Return for each window the peak amplitude of the beats nearby."""
    n = len(valid)
    peaks, local_peaks = _peaks(values, n), np.full(n, np.nan)
    for w in range(n):
        if valid[w] > 0:
            # A second and a half holds a beat at 40 a minute, and most often at 30.
            local_peaks[w] = max(
                peaks[max(w - 1, 0)], peaks[w], peaks[min(w + 1, n - 1)], _MIN_AMPLITUDE
            )
    size = running_quantile(
        local_peaks, _AMPLITUDE_WINDOWS, _AMPLITUDE_WINDOWS, _AMPLITUDE_QUANTILE
    )
    return np.where(np.isnan(size), 1.0, size)


@finite_kernel
def _peaks(values: Array, n_windows: int) -> Array:
    length, peaks = len(values) // n_windows, np.empty(n_windows, np.float32)
    for w in range(n_windows):
        window, peak = values[w * length :], np.float32(0)
        for i in range(length):
            peak = abs(window[i]) if abs(window[i]) > peak else peak
        peaks[w] = peak
    return peaks


@finite_kernel
def _compress(values: Array, size: Floats, out: Array) -> None:
    """Write `values` over their amplitude, compressing those far larger than a beat."""
    length = len(values) // len(size)
    half = length // 2
    for w in range(len(size)):
        for side in range(2):
            other = min(max(w + 2 * side - 1, 0), len(size) - 1)
            own, beside = np.float32(3 / size[w]), np.float32(3 / size[other])
            # The gain is interpolated linearly between the windows' centres.
            start = own if side else (own + beside) / np.float32(2)
            step = (beside - own if side else own - beside) / np.float32(length)
            part, scaled = values[w * length + side * half :], out[w * length + side * half :]
            for i in range(half):
                x = part[i] * (start + step * np.float32(i))
                x = x / np.sqrt(np.sqrt(np.float32(1) + x * x))
                scaled[i] = min(max(x, np.float32(-8)), np.float32(8))


@finite_kernel
def _roughness(wave: Array, n_windows: int) -> Array:
    """Return the RMS second difference in each window's quietest and median quarter."""
    part = len(wave) // n_windows // 4
    out, quarters = np.empty((n_windows, 2), np.float32), np.empty(4, np.float32)
    for w in range(n_windows):
        for q in range(4):
            near, total = wave[(4 * w + q) * part :], np.float32(0)
            for i in range(part - 2):
                curvature = near[i] - np.float32(2) * near[i + 1] + near[i + 2]
                total += curvature * curvature
            quarters[q] = np.sqrt(total / (part - 2))
        a, b, c, d = quarters[0], quarters[1], quarters[2], quarters[3]
        out[w, 0] = min(a, b, c, d)
        out[w, 1] = (max(min(a, b), min(c, d)) + min(max(a, b), max(c, d))) / 2
    return out
