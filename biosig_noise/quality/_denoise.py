"""Filtering each mild noise only where the report names it.

Each noise is estimated from usable samples alone, faded to nothing towards the samples that must
stay as they are, and subtracted.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from .._parallel import BLOCK_VALUES
from .._validation import Array, Floats, Indices
from ..io import take
from ..labels import Label
from ..model import Noise
from ..preprocessing import POWERLINE_HZ, line_powers
from ._lookup import report_of
from ._noise_estimates import baseline_of, muscle_in, powerline_in, tremor_in
from ._reasons import POWERLINE_THRESHOLD
from ._report import QualityReport
from ._tables import true_runs
from ._usable_windows import judges_of, passing_stretches

# Windows either way, over which a finding holds too unless they are clean, since findings flicker.
_WANDER_REACH, _FAST_REACH = 6, 2
# The least probability of a finding. A louder noise masks muscle noise, so less must do for that.
_LEAST_FINDING = {Noise.WANDER: 0.5, Noise.MUSCLE: 0.2}
_WANDER_FADE, _FAST_FADE = 0.5, 0.05  # seconds
_CONTEXT_SECONDS = 5.0  # in which every filter here settles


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
    channels = own._channel_reports()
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

    spans, findings = report._verdicts, report._prediction.presence
    is_noisy = spans.is_usable & (spans.label != Label.CLEAN)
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

    def is_found(finding: Noise, label: Label) -> Array:
        return (findings[spans.window, finding] > _LEAST_FINDING[finding]) | (spans.label == label)

    for line, is_named in zip(POWERLINE_HZ, _named_lines(report, is_noisy), strict=True):
        hum = partial(powerline_in, line=line)
        _subtract_fast(samples, report, runs(is_named, _FAST_REACH), hum)
    muscle = muscle_in if report.modality == "ecg" else tremor_in
    muscle_runs = runs(is_found(Noise.MUSCLE, Label.MUSCLE), _FAST_REACH)
    _subtract_fast(samples, report, muscle_runs, muscle)
    wander_runs = runs(is_found(Noise.WANDER, Label.WANDER), _WANDER_REACH)
    _subtract_wander(samples, report, wander_runs, usable)


def _named_lines(report: QualityReport, is_noisy: Array) -> Array:
    """Tell in a row for each powerline frequency which spans hold it."""
    spans, powers = report._verdicts, report._prediction.powerline.astype(np.float64)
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
        baselines.append(baseline_of(samples[first:end], first, report))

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
