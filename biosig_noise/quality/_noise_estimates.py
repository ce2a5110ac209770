"""Estimating each kind of noise in some usable samples, with the help of their beats."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt

from .._validation import Array, Floats
from ..model import WINDOW_SECONDS, Finding
from ..preprocessing import ramp
from ._confidence import VENTRICULAR_FROM
from ._report import QualityReport

_QRS_SECONDS = 0.06, 0.1  # from a peak: to where its complex surely reaches, and where it may

_HUM_SECONDS = 0.5  # over which the hum's size and phase are taken to hold
_HUM_BLOCK = 0.05  # seconds
_LOWEST_TONE = {"ecg": 20.0, "ppg": 3.0}  # Hz; a lower alias cannot be told from the heartbeat
_LOWEST_HARMONIC = 25.0  # Hz; harmonics are weak, so a lower one's fit takes more heart than hum

_MUSCLE_BANDS = 14.0, 28.0, 56.0  # in Hz, the lower edges
_TREMOR_HARMONICS, _TREMOR_HZ = 4.0, (4.5, 8.0)  # of the pulse, and the range of that cut-off

_WANDER_HZ, _WANDER_SHARE = 0.67, 0.6  # the highest cut-off, and its most of the heart rate
_POINTS = 32  # of the baseline, in one period of the cut-off


def powerline_in(values: Floats, first: int, report: QualityReport, line: int) -> Floats:
    """Return a powerline's tones, as they are aliased, fitted between the QRS complexes."""
    fs, n = report.fs, len(values)
    # Not 0, so that the fit holds where there are only complexes.
    weights = 1.001 - _near_qrs(report, first, n)
    block = max(1, round(_HUM_BLOCK * fs))
    # The blocks lie on the recording's grid, so that the pieces of a long run agree.
    starts, width = np.arange(-(first % block), n, block), _HUM_SECONDS * fs / block
    times, centres, firsts = np.arange(n), starts + (block - 1) / 2, starts.clip(0)
    total = _smoothed(np.add.reduceat(weights, firsts), width)

    def local_mean(products: Array) -> Array:
        return _smoothed(np.add.reduceat(products, firsts), width) / total

    def carrier(hertz: float) -> Array:
        turn = 2j * np.pi * hertz / fs
        wave = np.outer(np.exp(turn * starts), np.exp(turn * np.arange(block)))
        return wave.ravel()[-starts[0] :][:n]

    def alias(hertz: float) -> float:
        return abs(hertz - fs * round(hertz / fs))

    lowest = _LOWEST_TONE[report.modality]
    harmonics = [1] if alias(line) >= lowest else []
    harmonics += [k for k in (2, 3) if alias(k * line) >= _LOWEST_HARMONIC]
    hum, hertz = np.zeros(n), float(line)
    if not harmonics:
        return hum
    fast = values - _low_pass(values, fs, min(alias(k * line) for k in harmonics) / 2)
    for k in harmonics:
        weighted = weights * (fast - hum)
        if k == 1:
            # The mains and the device's clock both stray, and then the phase keeps turning.
            size = local_mean(weighted * carrier(-hertz))
            hertz += np.angle(np.vdot(size[:-1], size[1:])) * fs / block / (2 * np.pi)
        wave = carrier(k * hertz)
        size, overlap = local_mean(weighted * wave.conj()), local_mean(weights * wave.conj() ** 2)
        # Least squares. At half the rate a sine has no phase, and the ridge keeps that solvable.
        size = 2 * (1.001 * size - overlap * size.conj()) / (1.001**2 - np.abs(overlap) ** 2)
        hum += (np.interp(times, centres, size) * wave).real
    return hum


def muscle_in(values: Floats, first: int, report: QualityReport) -> Floats:
    """Return an ECG's muscle noise: of each band, the share that the heart does not explain."""
    fs, n = report.fs, len(values)
    between = 1.001 - _near_qrs(report, first, n)
    # A ventricular rhythm has no quiet moments, at which the lowest band would be only noise.
    ventricular = report._prediction.findings[:, Finding.VENTRICULAR]
    windows = ((first + np.arange(n)) / (WINDOW_SECONDS * fs)).astype(np.intp)
    has_rests = _smoothed(
        1.0 * (ventricular.take(windows, mode="clip") <= VENTRICULAR_FROM), 0.25 * fs
    )
    total = _smoothed(between, 0.6 * fs)
    # Between beats, only what stands far out is kept: a pacing spike, or a sharp P wave.
    excess = 1 + 3 * between

    lows = [_low_pass(values, fs, hertz) for hertz in _MUSCLE_BANDS if hertz < 0.4 * fs]
    noise = np.zeros(n)
    for index, (low, high) in enumerate(zip(lows, [*lows[1:], values], strict=True)):
        band = high - low
        usual = _smoothed(between * band**2, 0.6 * fs) / total
        share = excess * usual / _smoothed(band**2, 0.04 * fs).clip(1e-30)
        noise += band * share.clip(0, 1) * (has_rests if index == 0 else 1)
    return noise


def tremor_in(values: Floats, first: int, report: QualityReport) -> Floats:
    """Return what lies above the harmonics that give a pulse its shape."""
    fs, n = report.fs, len(values)
    seconds = np.arange(0, n / fs + 1)
    wanted = _TREMOR_HARMONICS * _heart_rate(report, first / fs + seconds)
    share = np.interp(np.arange(n) / fs, seconds, ramp(wanted, *_TREMOR_HZ))
    narrow, wide = (_low_pass(values, fs, min(hertz, 0.45 * fs)) for hertz in _TREMOR_HZ)
    return values - narrow - share * (wide - narrow)


def baseline_of(values: Floats, first: int, report: QualityReport) -> tuple[Floats, Floats]:
    """Return some places in the recording, in samples, and the baseline at them."""
    fs, n, offset = report.fs, len(values), values.mean()
    marks = np.linspace(0, n, 2 + int(n / fs))
    cutoff = np.minimum(_WANDER_SHARE * _heart_rate(report, (first + marks) / fs), _WANDER_HZ)
    # Means over blocks that lengthen as the heart slows let one filter have a moving cut-off.
    periods = np.append(0, np.cumsum(cutoff[1:] * np.diff(marks) / fs))
    n_blocks = max(1, round(_POINTS * periods[-1]))
    borders = np.interp(np.linspace(0, periods[-1], n_blocks + 1), periods, marks)
    whole = np.minimum(borders.astype(np.intp), n - 1)
    centred = values - offset
    so_far = np.cumsum(centred)[whole] - (whole + 1 - borders) * centred[whole]
    means = np.diff(so_far) / np.diff(borders)
    baseline = _low_pass(means, _POINTS, 1.0)
    # A mirror flattens a slope at each end, so filter again without the slopes that were found.
    if n_blocks > 2 * _POINTS:
        inner, outer = 3 * _POINTS // 4, _POINTS // 4
        rises = baseline[inner] - baseline[outer], baseline[-1 - outer] - baseline[-1 - inner]
        trend = np.cumsum(np.interp(np.arange(n_blocks), [inner, n_blocks - inner], rises))
        trend /= inner - outer
        baseline = trend + _low_pass(means - trend, _POINTS, 1.0)
    return first + (borders[:-1] + borders[1:] - 1) / 2, offset + baseline


def _heart_rate(report: QualityReport, seconds: Floats) -> Floats:
    """Return the beats a second around some rising times, or 1 if there are too few to tell."""
    beats = report._prediction.times
    first, end = beats.searchsorted([seconds[0] - 3, seconds[-1] + 3])
    if end - first < 2:
        return np.ones(len(seconds))
    beats = beats[first:end]
    # A longer interval than the model supports is a gap.
    intervals = uniform_filter1d(np.diff(beats).clip(0.2, 2.0), 5)
    return 1 / np.interp(seconds, (beats[:-1] + beats[1:]) / 2, intervals)


def _near_qrs(report: QualityReport, first: int, n_samples: int) -> Floats:
    """Return for some samples 1 in a QRS complex, falling to 0 beside it. A PPG has none."""
    sure, far = np.multiply(_QRS_SECONDS, report.fs)
    peaks = report._prediction.peaks
    bounds = peaks.searchsorted([first - int(far), first + n_samples + int(far)])
    peaks = peaks[slice(*bounds)] - first
    if report.modality != "ecg" or not len(peaks):
        return np.zeros(n_samples)
    halves = np.diff(peaks) / 2
    places = np.sort(np.concatenate([[peaks[0] - far, peaks[-1] + far], peaks, peaks[1:] - halves]))
    distances = np.zeros(len(places))
    distances[::2] = far, *halves, far
    return 1 - ramp(np.interp(np.arange(n_samples), places, distances), sure, far)


def _low_pass(values: Floats, fs: float, cutoff: float) -> Floats:
    """Filter forwards and backwards, between mirror images of the ends.

    `sosfiltfilt` takes longer to start than a short run takes to filter, and pads it too little.
    """
    pad = round(4 * fs / cutoff)
    out = np.pad(values, pad, "symmetric")
    for _ in range(2):
        out = (out[0] + sosfilt(_butterworth(cutoff / fs), out - out[0]))[::-1]
    return out[pad:-pad]


@lru_cache(maxsize=64)
def _butterworth(cycles_per_sample: float) -> Floats:
    return butter(4, 2 * cycles_per_sample, output="sos")


def _smoothed(values: Array, width: float) -> Array:
    """Return the running mean under a triangle, which is `width` samples wide at half height."""
    size = 2 * round(width / 2) + 1
    return uniform_filter1d(uniform_filter1d(values, size), size)
