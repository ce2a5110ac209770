"""Each beat's waves on one time grid, whatever the sampling rate and wherever it was marked."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._parallel import kernel, map_each
from .._validation import Array, Floats, Indices
from ..io import BEAT_RATE, Samples, take
from ..preprocessing import interpolated, without_powerline
from ._trace import MARGIN, Trace

_RATE = 250
_BEFORE, _AROUND = 40, 61  # samples before a peak, and in all, that hold its complex and a spike
_REACH, _SIGMA = _RATE // 5, 0.055 * _RATE  # samples either way that weigh in a complex's centre
_BLOCK_BEATS = 2500  # about half an hour
_BLOCK_SECONDS = 3600
LONGEST_DROPOUT = 0.02  # seconds of missing samples that a straight line can stand in for


class Beats(NamedTuple):
    """Some consecutive beats. All fields leave out those that cannot be measured."""

    rows: Indices  # their places among the peaks
    times: Floats
    follows_gap: Array  # whether beats may have been missed since the one before
    waves: Floats  # in the signal's unit, from 0.7 to 35 Hz
    spikes: Floats  # pacing spikes: each complex's peak third difference over its peak slope


def offsets_between(before: float, after: float) -> Floats:
    """Return each column's seconds from the middle of the QRS complex."""
    return np.arange(-round(before * BEAT_RATE), round(after * BEAT_RATE) + 1) / BEAT_RATE


def map_beats(
    work: Callable[[Beats], None],
    signal: Samples,
    fs: float,
    peaks: Indices,
    offsets: Floats,
    n_jobs: int | None = None,
) -> None:
    """Call `work` on the beats in blocks, so that time is linear and memory bounded."""
    breaks = np.flatnonzero(np.diff(peaks) > _BLOCK_SECONDS * fs) + 1
    blocks = [
        rows
        for stretch in np.split(np.arange(len(peaks)), breaks)
        for rows in np.array_split(stretch, max(1, round(len(stretch) / _BLOCK_BEATS)))
        if len(rows)
    ]

    def run(rows: Indices) -> None:
        margin = round(2 * MARGIN * fs)
        first = max(0, peaks[rows[0]] - margin)
        trace = Trace.of(take(signal, first, peaks[rows[-1]] + margin), fs, _RATE, 100)
        beats = _cut(trace, peaks[rows] - first, rows, offsets)
        if len(beats.rows):
            work(beats._replace(times=beats.times + first / fs))

    map_each(run, blocks, n_jobs)


def _cut(trace: Trace, peaks: Indices, rows: Indices, offsets: Floats) -> Beats:
    wave = trace.band(0.7, 35)
    first, last = (peaks + offset * trace.fs for offset in offsets[[0, -1]])
    starts = np.rint(trace.places(peaks)).astype(np.intp) - _BEFORE
    around = sliding_window_view(wave, _AROUND)[starts]
    is_whole = trace.invalid_seconds(first, last) <= LONGEST_DROPOUT
    is_whole &= np.ptp(around, axis=1) > 1e-6
    peaks, rows, starts = peaks[is_whole], rows[is_whole], starts[is_whole]
    has_gap = (trace.invalid_seconds(peaks[:-1], peaks[1:]) > 0.1) | (np.diff(rows) > 1)
    centres = _centres(wave, trace.places(peaks))
    waves = interpolated(wave, centres, offsets * _RATE)
    # Powerline interference is as sharp as a pacemaker's spike.
    unfiltered = sliding_window_view(without_powerline(trace.values, _RATE), _AROUND)[starts]
    sharp = np.abs(np.diff(unfiltered, 3)).max(axis=1, initial=0)
    steep = np.abs(np.diff(around[is_whole])).max(axis=1, initial=0)
    follows_gap = np.r_[True, has_gap][: len(rows)]
    return Beats(rows, centres / _RATE - MARGIN, follows_gap, waves * trace.gain, sharp / steep)


@kernel
def _centres(wave: Array, marks: Floats) -> Floats:
    """Move each mark to the centroid of the squared slope around it, so that detectors agree."""
    centres, energy = np.empty(len(marks)), np.empty(2 * _REACH + 1)
    decay = np.exp(-1 / _SIGMA**2)
    for k in range(len(marks)):
        first = round(marks[k]) - _REACH
        near, mark = wave[first - 1 :], marks[k] - first
        for i in range(len(energy)):
            energy[i] = np.float64(near[i + 2] - near[i]) ** 2 + 1e-30
        for _ in range(4):
            # A Gaussian around the mark, each value from the one before, and in any scale.
            weight, ratio, total, moment = 1.0, np.exp((mark - 0.5) / _SIGMA**2), 0.0, 0.0
            for i in range(len(energy)):
                total, moment = total + weight * energy[i], moment + weight * energy[i] * i
                weight, ratio = weight * ratio, ratio * decay
            mark = moment / total
        centres[k] = first + mark
    return centres
