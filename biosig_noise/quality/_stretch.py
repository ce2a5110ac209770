"""A stretch of raw samples, with its dead runs found and bridged."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._kernels.conditioning import condition
from .._kernels.pieces import Samples, take
from .._validation import Array, Indices

WINDOW_SECONDS = 0.5
FRAMES_A_SECOND = 4

SHORTEST_SECONDS = 2.0
_UNNOTICED_SECONDS = 0.04  # a shorter gap is bridged, and its surroundings judged as without it
_PAD_SECONDS = 2.0  # more than any filter at the signal's own rate reaches


def check_length(n_samples: int, fs: float) -> None:
    """Raise if a recording is too short to judge."""
    if n_samples < int(SHORTEST_SECONDS * fs):
        raise ValueError(
            f"A recording is too short to judge: {n_samples} samples are {n_samples / fs:.3g} s "
            f"at fs={fs:g} Hz, and at least {SHORTEST_SECONDS:g} s are needed. Check fs, and "
            "that time is the last axis."
        )


def window_start(window: int, fs: float) -> int:
    """Return a window's first sample."""
    return int(sample_at(np.asarray(window * WINDOW_SECONDS), fs))


def sample_at(seconds: Array, fs: float) -> Indices:
    """Return the sample nearest to each time."""
    return np.floor(seconds * fs + 0.5).astype(np.intp)


def count_windows(n_samples: int, fs: float) -> int:
    """Return how many windows cover a recording, the last of which may be short."""
    return math.ceil((n_samples - 0.5) / (fs * WINDOW_SECONDS))


@dataclass(frozen=True)
class Stretch:
    """Some consecutive windows of a recording."""

    fs: float
    samples: Array  # float32 from -1 to 1, padded at both ends
    origin: float  # where in `samples` the first window starts
    borders: Indices  # of the frames in `samples`
    present: Array  # each frame's share of living samples
    dead: Indices  # start, stop and kind of each dead run, in the recording's samples

    @classmethod
    def of(cls, signal: Samples, fs: float, windows: range) -> Self:
        """Take some windows of a one-channel recording. Only their samples are read."""
        times = np.arange(2 * windows.start, 2 * windows.stop + 1) / FRAMES_A_SECOND
        borders = sample_at(times, fs)
        first, pad = borders[0], math.ceil(_PAD_SECONDS * fs)
        samples = take(signal, first, borders[-1])
        dead, _ = condition(samples, fs)
        padded = np.empty(borders[-1] - first + 2 * pad, np.float32)
        padded[pad : pad + len(samples)] = samples
        padded[:pad], padded[pad + len(samples) :] = samples[0], samples[-1]

        noticed = dead[dead[:, 1] - dead[:, 0] > max(1, _UNNOTICED_SECONDS * fs), :2]
        noticed = np.vstack([noticed, [len(samples), borders[-1] - first]])
        present = 1 - covered(noticed, borders - first) / np.diff(borders)
        dead[:, :2] += first
        return cls(fs, padded, pad + times[0] * fs - first, borders - first + pad, present, dead)


def covered(runs: Indices, borders: Indices) -> Array:
    """Return how many samples between each two borders lie in the ordered, separate `runs`."""
    lengths = runs[:, 1] - runs[:, 0]
    so_far = np.cumsum(lengths)
    return np.diff(
        np.interp(borders, runs.ravel(), np.column_stack([so_far - lengths, so_far]).ravel())
    )
