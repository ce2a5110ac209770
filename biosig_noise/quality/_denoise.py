"""Filtering each noise only where its level makes that a gain.

Each noise is estimated from usable samples alone, faded to nothing towards the samples that must
stay as they are, and subtracted.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import binary_propagation, uniform_filter1d

from .._parallel import BLOCK_VALUES
from .._validation import Array, Floats, Indices
from ..io import take
from ..labels import Grade, Label
from ..model import Noise
from ..preprocessing import POWERLINE_HZ
from ._corrections import rows_at
from ._lookup import report_of
from ._noise_estimates import baseline_of, muscle_in, powerline_in, tremor_in
from ._report import QualityReport
from ._tables import true_runs
from ._usable_windows import judges_of, passing_stretches
from ._verdicts import Verdicts

# The SNR in dB under which a noise is filtered. Above it, a filter would gain little, and would
# change good signal, which always holds some breathing and a trace of muscle noise.
FILTERED_BELOW = {
    "ecg": {Noise.POWERLINE: 30.0, Noise.MUSCLE: 30.0, Noise.WANDER: 15.0},
    "ppg": {Noise.POWERLINE: 25.0, Noise.MUSCLE: 22.0, Noise.WANDER: 8.0},
}
# The windows over which a noise must average under that limit. Wander swings for seconds.
_AVERAGED = {Noise.POWERLINE: 3, Noise.MUSCLE: 3, Noise.WANDER: 21}
# A filter that has begun goes on up to so many dB above the limit. For wander that is wide, since
# to stop in mid-swing would leave the signal off its baseline.
_MARGIN = {Noise.POWERLINE: 4.0, Noise.MUSCLE: 4.0, Noise.WANDER: 16.0}
_LABELS = {
    Noise.POWERLINE: Label.INTERFERENCE,
    Noise.MUSCLE: Label.MUSCLE,
    Noise.WANDER: Label.WANDER,
}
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
    """Filter hum, muscle noise and wander out of an ECG or PPG, each only where it is found.

    Each of the three is filtered where its own level in the report makes that a gain, alone, mixed
    or under motion. A filter goes on until its noise has died down. Elsewhere the signal stays
    exactly as it is, and unusable stretches become NaN. Motion itself shares the heartbeat's band,
    and stays.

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
        the noise is measured in `x` itself, and what is unusable in either becomes NaN.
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
        usable = passing_stretches([channel], [judge], Grade.BEATS_ONLY)
        _denoise_channel(samples, channel, usable)
    return out if len(channels) > 1 else out[0]


class _Run(NamedTuple):
    """The samples in which a noise is filtered, and the usable stretch that holds them."""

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

    for run in _noisy_runs(report, Noise.POWERLINE, usable):
        for line in _lines_in(run, report._verdicts):
            _subtract_fast(samples, report, run, partial(powerline_in, line=line))
    for run in _noisy_runs(report, Noise.MUSCLE, usable):
        _subtract_fast(samples, report, run, muscle_in if report.modality == "ecg" else tremor_in)
    _subtract_wander(samples, report, _noisy_runs(report, Noise.WANDER, usable), usable)


def _noisy_runs(report: QualityReport, noise: Noise, usable: Indices) -> list[_Run]:
    """Return where to filter one noise, within the `usable` stretches."""
    verdicts, limit = report._verdicts, FILTERED_BELOW[report.modality][noise]
    levels = verdicts.prediction.snr[:, noise].astype(np.float64)
    is_usable = np.bincount(verdicts.window, verdicts.is_usable, len(levels)) > 0
    over_limit = is_usable * 10 ** ((limit - levels) / 10)  # as a ratio of powers
    begins = (over_limit > 1) & (uniform_filter1d(over_limit, _AVERAGED[noise]) > 1)
    is_noisy = binary_propagation(begins, mask=levels < limit + _MARGIN[noise])
    # A label counts too, since it may be the user's. What they call clean stays.
    is_filtered = is_noisy[verdicts.window] | (verdicts.label == _LABELS[noise])
    is_filtered &= verdicts.marked_label != Label.CLEAN

    edges = np.union1d(verdicts.edges, usable)
    is_inside = rows_at(usable.ravel(), edges[:-1]) % 2 == 0
    bounds = true_runs(is_filtered[rows_at(verdicts.edges, edges[:-1])] & is_inside, edges)
    stretches = usable[rows_at(usable[:, 0], bounds[:, 0])]
    return [_Run(*row) for row in np.hstack([bounds, stretches]).tolist()]


def _lines_in(run: _Run, verdicts: Verdicts) -> Array:
    """Return the frequency of a run's hum: both if they are alike, or cannot be measured."""
    first, last = verdicts.window[rows_at(verdicts.edges, np.array([run.start, run.stop - 1]))]
    powers = verdicts.prediction.powerline[first : last + 1, :2].sum(axis=0, dtype=np.float64)
    return np.compress(powers >= powers.max() / 4, POWERLINE_HZ)


def _subtract_fast(
    samples: Floats,
    report: QualityReport,
    run: _Run,
    estimate: Callable[[Floats, int, QualityReport], Floats],
) -> None:
    """Subtract the noise that `estimate` finds in some values, which begin at a given sample."""
    noisy, noise = samples[run.start : run.stop], np.empty(run.stop - run.start)
    for part, around in _pieces(len(noisy), round(_CONTEXT_SECONDS * report.fs)):
        values = noisy[around] - noisy[around].mean()
        # Powers of the scaled values neither overflow nor vanish, in any unit.
        scale = np.abs(values).max() or 1.0
        found = scale * estimate(values / scale, run.start + around.start, report)
        noise[part] = found[part.start - around.start : part.stop - around.start]
    noisy -= run.fade(noise, _FAST_FADE * report.fs)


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
    baselines = []
    # All are estimated before any is subtracted, since a run may lie in the context of the next.
    for run in runs:
        first, end = max(run.first, run.start - context), min(run.end, run.stop + context)
        baselines.append(baseline_of(samples[first:end], first, report))
    # A run without a neighbour takes the level of the steady stretches, or else the usual baseline.
    fallback = _steady_levels(samples, runs, usable, context)
    if not len(fallback[0]):
        fallback = np.zeros(1), np.median(np.hstack([x for _, x in baselines]), keepdims=True)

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
    """Return the middles and means of the long stretches without wander."""
    bounds = np.array(runs)[:, :2]
    # The runs lie within the usable stretches, so all their borders in order enclose the rest.
    steady = np.sort(np.append(usable, bounds)).reshape(-1, 2)
    steady = steady[steady[:, 1] - steady[:, 0] >= least]
    means = [samples[start:stop].mean() for start, stop in steady.tolist()]
    return steady.mean(axis=1), np.array(means)
