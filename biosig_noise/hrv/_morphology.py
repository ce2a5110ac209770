"""What the shape of each beat says of its origin, and of how well it is timed."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from .._validation import Array, Floats, Indices
from ..beats import classes_and_p_steadiness
from ..io import take
from ..preprocessing import (
    band_pass,
    condition,
    interpolated,
    resample,
    running_quantile,
    sinc_table,
    with_ends_held,
)
from ..quality import QualityReport

_P_WAVE = 0.8  # the correlation between P waves below which the atria may be fibrillating

_RATE, _BAND = 100, (0.5, 8.0)  # Hz
_OFFSETS = np.arange(-10, 15) / 50  # seconds from a pulse's steepest rise
_BLOCK_SECONDS, _MARGIN = 1800, 3
_TEMPLATE_BEATS, _NEARBY_BEATS = 21, 30
# A pulse is distorted beyond this many times the misfit nearby, if that is over these ms.
_DISTORTED, _LEAST_DISTORTED = 3.0, 15.0
# Under simulated noise a pulse's timing error is about 0.35 of its misfit, and rarely this much.
_MOST_JITTER = 0.8


class Morphology(NamedTuple):
    """A value for each beat. Those of the other modality are False or 0."""

    ventricular: Array
    lacks_p_wave: Array
    supraventricular: Array
    distorted: Array  # a pulse that is far less like its neighbours than they are like each other
    jitter: Floats  # the most that a pulse's time is likely to be off, as ms of standard deviation

    @classmethod
    def unknown(cls, n_beats: int) -> Self:
        """Return that of beats that come with no signal."""
        return cls._make([*np.zeros((len(cls._fields) - 1, n_beats), bool), np.zeros(n_beats)])

    @classmethod
    def of_report(cls, report: QualityReport, n_jobs: int | None = None) -> Self:
        """Describe a report's own beats, each in the channel that shows it best."""
        whole = cls.unknown(len(report.peaks))
        for channel, beats, own_beats in report.beat_sources():
            own = cls.of(channel.peaks, channel.beat_times, channel, n_jobs)
            for values, own_values in zip(whole, own, strict=True):
                values[beats] = own_values[own_beats]
        return whole

    @classmethod
    def of(
        cls, peaks: Indices, times: Floats, report: QualityReport | None, n_jobs: int | None = None
    ) -> Self:
        """Describe beats in the report's signal. They are given as samples and in seconds."""
        unknown = cls.unknown(len(peaks))
        if report is None or len(peaks) < 2:
            return unknown
        if report.modality == "ppg":
            misfit = _misfits(report, times, report.is_usable_at(peaks))
            typical = running_quantile(misfit, _NEARBY_BEATS, _NEARBY_BEATS, 0.5)
            is_distorted = misfit > np.maximum(_DISTORTED * typical, _LEAST_DISTORTED)
            return unknown._replace(distorted=is_distorted, jitter=_MOST_JITTER * misfit)
        classes, p_steadiness = classes_and_p_steadiness(report.signal, report.fs, peaks, n_jobs)
        return unknown._replace(
            ventricular=np.isin(classes, ["V", "F"]),
            lacks_p_wave=p_steadiness < _P_WAVE,
            supraventricular=classes == "S",
        )


def _misfits(report: QualityReport, times: Floats, is_usable: Array) -> Floats:
    """Return how unlike its neighbours each pulse is, as the shift in ms that would do as much."""
    fs, misfits = report.fs, np.zeros(len(times))
    table = sinc_table(fs, 1.5 * _BAND[1], 2.5 * _BAND[1])
    pad = math.ceil(_MARGIN * fs) + table.shape[1]
    blocks = np.flatnonzero(np.diff(times // _BLOCK_SECONDS)) + 1
    for beats in np.split(np.arange(len(times)), blocks):
        first = max(0, round((times[beats[0]] - _MARGIN) * fs))
        samples = take(report.signal, first, round((times[beats[-1]] + _MARGIN) * fs))
        condition(samples, fs)
        padded = with_ends_held(samples, pad, pad)
        length = int((len(samples) / fs + 2 * _MARGIN) * _RATE)
        wave = resample(padded, table, pad - _MARGIN * fs, fs / _RATE, length)
        # The slope is what times a pulse, and wander hardly changes it.
        slope = np.gradient(band_pass(wave, _RATE, *_BAND))
        places = (times[beats] - first / fs + _MARGIN) * _RATE, _OFFSETS * _RATE
        pulses, changes = (interpolated(x, *places) for x in (slope, np.gradient(slope)))
        misfits[beats] = 1000 / _RATE * _residuals(pulses, changes, is_usable[beats])
    return misfits


def _residuals(pulses: Floats, changes: Floats, is_usable: Array) -> Floats:
    """Return what scaling and shifting a running template leaves, over what a unit shift does."""
    pulses, changes = (x - x.mean(axis=1, keepdims=True) for x in (pulses, changes))
    sizes, weights = np.sqrt(_dot(pulses, pulses)) + 1e-12, is_usable[:, None] + 1e-6
    pulses, changes = pulses / sizes, changes / sizes
    template, shift, total = (
        uniform_filter1d(weights * x, _TEMPLATE_BEATS, axis=0) for x in (pulses, changes, 1)
    )
    template, shift = template / total, shift / total
    shift = _without(shift, template)
    rest = _without(_without(pulses, template), shift)
    return np.sqrt(_dot(rest, rest) / (_dot(shift, shift) + 1e-12))[:, 0]


def _dot(a: Floats, b: Floats) -> Floats:
    return (a * b).sum(axis=1, keepdims=True)


def _without(rows: Floats, directions: Floats) -> Floats:
    return rows - directions * _dot(rows, directions) / (_dot(directions, directions) + 1e-12)
