"""Filtering each mild noise only where the report names it.

Each noise is estimated from usable samples alone, faded to nothing towards the samples that must
stay as they are, and subtracted.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import butter, sosfilt

from .._parallel import BLOCK_VALUES
from .._validation import Array, Floats, Indices
from ..io import take
from ..labels import Label
from ..model import WINDOW_SECONDS, Finding
from ..preprocessing import POWERLINE_HZ, line_powers, ramp
from ._lookup import report_of
from ._prediction import VENTRICULAR_FROM
from ._reasons import POWERLINE_THRESHOLD
from ._report import QualityReport
from ._usable_windows import channel_reports, judges_of, passing_stretches, true_runs

# Windows either way, over which a finding holds too unless they are clean, since findings flicker.
_WANDER_REACH, _FAST_REACH = 6, 2
# The least probability of a finding. A louder noise masks muscle noise, so less must do for that.
_LEAST_FINDING = {Finding.WANDER: 0.5, Finding.MUSCLE: 0.2}
_WANDER_FADE, _FAST_FADE = 0.5, 0.05  # seconds
_CONTEXT_SECONDS = 5.0  # in which every filter here settles
_QRS_SECONDS = 0.06, 0.1  # from a peak: to where its complex surely reaches, and where it may

_HUM_SECONDS = 0.5  # over which the hum's size and phase are taken to hold
_HUM_BLOCK = 0.05  # seconds
_LOWEST_TONE = {"ecg": 20.0, "ppg": 3.0}  # Hz; a lower alias cannot be told from the heartbeat
_LOWEST_HARMONIC = 25.0  # Hz; harmonics are weak, so a lower one's fit takes more heart than hum

_MUSCLE_BANDS = 14.0, 28.0, 56.0  # in Hz, the lower edges
_TREMOR_HARMONICS, _TREMOR_HZ = 4.0, (4.5, 8.0)  # of the pulse, and the range of that cut-off

_WANDER_HZ, _WANDER_SHARE = 0.67, 0.6  # the highest cut-off, and its most of the heart rate
_POINTS = 32  # of the baseline, in one period of the cut-off


def denoise(
    x: Any,
    fs: float | None = None,
    modality: str | None = None,
    *,
    report: QualityReport | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """Filter mild noise out of an ECG or PPG, only where the report names it.

    Clean stretches stay exactly as they are, and unusable ones become NaN. In the rest, baseline
    wander, powerline interference and muscle noise are filtered, alone, mixed or under mild motion.
    Motion itself shares the heartbeat's band, and stays.

    Parameters
    ----------
    x : array-like of shape (time,) or (channels, time), Recording, pandas object or mne.io.Raw
        One channel or several simultaneous ones, as in `assess`. Each follows its own report.
    fs : float, optional
        The sampling rate in Hz, unless `x` or `report` brings it.
    modality : {"ecg", "ppg"}, optional
        The kind of signal. By default that of `report`, or as in `assess`.
    report : QualityReport, optional
        From `assess`. By default the signal is assessed here. If the report is of another lead,
        the noise is named in `x` itself, and what is unusable in either becomes NaN.
    n_jobs : int, optional
        The most threads to assess with. By default, every core that thread limits allow.

    Returns
    -------
    ndarray of float64, of shape (time,) or (channels, time)
        The signal in its own unit and at its own level, with a value for each of the report's
        samples.

    See Also
    --------
    usable_windows : Cuts the usable stretches into windows.

    Notes
    -----
    No filter shifts a wave in time, or sees an unusable sample.

    - **Powerline:** a sine at 50 or 60 Hz, and at its next two harmonics, is fitted between the
      QRS complexes and subtracted. Unlike a notch, that does not ring.
    - **Muscle:** in an ECG, three Butterworth bands from 14 Hz up are removed between the beats.
      In a QRS complex, each loses only the noise's share of its power, as in a Wiener filter. A PPG
      is low-passed at four times its pulse rate, within 4.5 to 8 Hz.
    - **Wander:** what lies below 0.67 Hz, or below 0.6 of the heart rate if that is less, is
      replaced by the level of the neighbouring signal.

    Examples
    --------
    >>> import numpy as np
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(30, 250, random_state=0)
    >>> noisy = ecg.copy()
    >>> noisy[2500:5000] += 0.2 * np.sin(2 * np.pi * 50 * np.arange(2500) / 250)
    >>> denoised = bn.denoise(noisy, 250)
    >>> bool(np.abs(denoised - ecg)[2750:4750].max() < 0.02)
    True
    >>> np.array_equal(denoised[:2000], ecg[:2000])
    True
    """
    own, given = report_of(x, fs, modality, report, n_jobs)
    channels = channel_reports(own)
    out = np.full((len(channels), len(own.signal)), np.nan)
    for samples, channel, judge in zip(out, channels, judges_of(channels, given), strict=True):
        _denoise_channel(samples, channel, passing_stretches([channel, judge]))
    return out if len(channels) > 1 else out[0]


class _Run(NamedTuple):
    """The samples in which a noise is named, and the usable stretch that holds them."""

    start: int
    stop: int
    first: int
    end: int

    def fade(self, noise: Floats, length: float) -> Floats:
        """Fade a noise in place towards each usable neighbour, so that no step is left."""
        n = min(max(round(length), 2), len(noise))
        rise = np.sin(np.pi / 2 * np.arange(n) / n) ** 2
        if self.first < self.start:
            noise[:n] *= rise
        if self.stop < self.end:
            noise[::-1][:n] *= rise
        return noise


def _denoise_channel(samples: Floats, report: QualityReport, usable: Indices) -> None:
    """Fill the usable stretches of `samples`, and subtract one noise after the other."""
    for first, end in usable.tolist():
        for start in range(first, end, BLOCK_VALUES):
            stop = min(start + BLOCK_VALUES, end)
            samples[start:stop] = take(report.signal, start, stop)

    spans, findings = report._spans, report._prediction.findings
    is_noisy = report._is_usable & (spans.label != Label.CLEAN)
    edges = np.union1d(spans.edges, usable)
    span = spans.edges.searchsorted(edges[:-1], side="right") - 1
    is_inside = usable.ravel().searchsorted(edges[:-1], side="right") % 2 == 1

    def runs(is_named: Array, reach: int) -> list[_Run]:
        nearby = np.zeros(len(findings), bool)
        nearby[spans.window[is_named & is_noisy]] = True
        nearby = maximum_filter1d(nearby, 2 * reach + 1)[spans.window]
        bounds = true_runs((nearby & is_noisy)[span] & is_inside, edges)
        stretches = usable[usable[:, 0].searchsorted(bounds[:, 0], side="right") - 1]
        return [_Run(*row) for row in np.hstack([bounds, stretches]).tolist()]

    def is_found(finding: Finding, label: Label) -> Array:
        return (findings[spans.window, finding] > _LEAST_FINDING[finding]) | (spans.label == label)

    for line, is_named in zip(POWERLINE_HZ, _named_lines(report, is_noisy), strict=True):
        hum = partial(_hum, line=line)
        _subtract_fast(samples, report, runs(is_named, _FAST_REACH), hum)
    muscle = _muscle if report.modality == "ecg" else _tremor
    muscle_runs = runs(is_found(Finding.MUSCLE, Label.MUSCLE), _FAST_REACH)
    _subtract_fast(samples, report, muscle_runs, muscle)
    wander_runs = runs(is_found(Finding.WANDER, Label.WANDER), _WANDER_REACH)
    _subtract_wander(samples, report, wander_runs, usable)


def _named_lines(report: QualityReport, is_noisy: Array) -> Array:
    """Tell in a row for each powerline frequency which spans hold it."""
    spans, powers = report._spans, report._prediction.powerline.astype(np.float64)
    counts = np.zeros((len(powers), 1))
    counts[spans.window[is_noisy]] = 1
    size = 2 * _WANDER_REACH + 1
    totals, counts = (size * uniform_filter1d(x, size, axis=0) for x in (powers * counts, counts))
    means = totals / counts.clip(1)
    is_strong = line_powers(means, counts.clip(1)) > POWERLINE_THRESHOLD
    # A label with no strong line takes the stronger, or both at a rate too low to measure them.
    is_stronger = means[:, :2] >= means[:, :2].max(axis=1, keepdims=True)
    is_labelled = spans.label == Label.INTERFERENCE
    return is_strong[spans.window].T | (is_stronger[spans.window].T & is_labelled)


def _subtract_fast(
    samples: Floats,
    report: QualityReport,
    runs: list[_Run],
    estimate: Callable[[Floats, int, QualityReport], Floats],
) -> None:
    """Subtract the noise that `estimate` finds in some values, which begin at a given sample."""
    context = round(_CONTEXT_SECONDS * report.fs)
    for run in runs:
        noise = np.empty(run.stop - run.start)
        own = samples[run.start : run.stop]
        for part, around in _pieces(len(own), context):
            values = own[around] - own[around].mean()
            # Powers of the scaled values neither overflow nor vanish, in any unit.
            scale = np.abs(values).max() or 1.0
            found = scale * estimate(values / scale, run.start + around.start, report)
            noise[part] = found[part.start - around.start : part.stop - around.start]
        own -= run.fade(noise, _FAST_FADE * report.fs)


def _pieces(n_samples: int, context: int) -> Iterator[tuple[slice, slice]]:
    """Yield consecutive parts, alone and with their context, so that memory stays bounded."""
    length = max(BLOCK_VALUES, 10 * context)
    for start in range(0, n_samples, length):
        stop = min(start + length, n_samples)
        yield slice(start, stop), slice(max(start - context, 0), min(stop + context, n_samples))


def _hum(values: Floats, first: int, report: QualityReport, line: int) -> Floats:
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


def _muscle(values: Floats, first: int, report: QualityReport) -> Floats:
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


def _tremor(values: Floats, first: int, report: QualityReport) -> Floats:
    """Return what lies above the harmonics that give a pulse its shape."""
    fs, n = report.fs, len(values)
    seconds = np.arange(0, n / fs + 1)
    wanted = _TREMOR_HARMONICS * _heart_rate(report, first / fs + seconds)
    share = np.interp(np.arange(n) / fs, seconds, ramp(wanted, *_TREMOR_HZ))
    narrow, wide = (_low_pass(values, fs, min(hertz, 0.45 * fs)) for hertz in _TREMOR_HZ)
    return values - narrow - share * (wide - narrow)


def _subtract_wander(
    samples: Floats, report: QualityReport, runs: list[_Run], usable: Indices
) -> None:
    """Replace the baseline of each run by a line from one neighbour's level to the other's."""
    if not runs:
        return
    context = round(_CONTEXT_SECONDS * report.fs)
    fallback = _steady_levels(samples, runs, usable, context)
    baselines = []
    # All are estimated before any is subtracted, since a run may lie in the context of the next.
    for run in runs:
        first, end = max(run.first, run.start - context), min(run.end, run.stop + context)
        baselines.append(_baseline(samples[first:end], first, report))

    for index, (run, (places, baseline)) in enumerate(zip(runs, baselines, strict=True)):
        before = max(run.first, run.start - context, runs[index - 1].stop if index else 0)
        after = min(run.end, run.stop + context, *(x.start for x in runs[index + 1 : index + 2]))
        levels = [
            np.interp(np.linspace(*side, 16), places, baseline).mean()
            for side in ((before, run.start), (run.stop, after))
            if side[0] < side[1]
        ] or [np.interp((run.start + run.stop) / 2, *fallback)]
        wander = baseline - np.interp(places, [run.start, run.stop], [levels[0], levels[-1]])
        noise = np.interp(np.arange(run.start, run.stop), places, wander)
        samples[run.start : run.stop] -= run.fade(noise, _WANDER_FADE * report.fs)


def _steady_levels(
    samples: Floats, runs: list[_Run], usable: Indices, least: int
) -> tuple[Floats, Floats]:
    """Return the middles and means of the long stretches without wander, or else one of all."""
    bounds = np.array(runs)[:, :2]
    # The runs lie within the usable stretches, so all their borders in order enclose the rest.
    steady = np.sort(np.append(usable, bounds)).reshape(-1, 2)
    steady = steady[steady[:, 1] - steady[:, 0] >= least]
    chosen = steady if len(steady) else usable
    means = np.array([samples[start:stop].mean() for start, stop in chosen.tolist()])
    if len(steady):
        return steady.mean(axis=1), means
    return np.zeros(1), np.average(means, weights=np.diff(usable)[:, 0], keepdims=True)


def _baseline(values: Floats, first: int, report: QualityReport) -> tuple[Floats, Floats]:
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
