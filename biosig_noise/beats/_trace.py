"""A signal at one rate and scale, whatever its own, with its dead runs bridged."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.signal import butter, sosfiltfilt

from .._kernels.conditioning import condition
from .._kernels.pieces import Samples
from .._kernels.resample import resample, sinc_table
from .._validation import Array, Floats, Indices, Modality, as_channel, check_fs
from ..io import StoredSignal

MARGIN = 2.0  # seconds added at each end, in which filters settle and the first beat finds room


def check_signal(signal: Any, fs: Any, modality: Modality = "ecg") -> tuple[Samples, float]:
    """Return one channel, which may stay on disk, and its rate."""
    fs = check_fs(fs, modality)
    return signal if isinstance(signal, StoredSignal) else as_channel(signal), fs


class Trace(NamedTuple):
    """Samples at `rate`, of which the first lies `MARGIN` before the signal's."""

    values: Array
    rate: float
    fs: float
    gain: float  # what one of `values` is in the signal's unit
    dead: Indices  # start and stop, in the signal's samples, of each missing or held run

    @classmethod
    def of(cls, samples: Floats, fs: float, rate: float, highest: float) -> Self:
        """Keep what lies below `highest` Hz. `samples` is overwritten."""
        dead, gain = condition(samples, fs)
        table = sinc_table(fs, 0.75 * highest, 1.2 * highest)
        pad = math.ceil(MARGIN * fs) + table.shape[1]
        padded = np.pad(samples.astype(np.float32), pad, mode="edge")
        length = int((len(samples) / fs + 2 * MARGIN) * rate)
        values = resample(padded, table, pad - MARGIN * fs, fs / rate, length)
        return cls(values, rate, fs, gain, dead[:, :2])

    def band(self, low: float, high: float | None = None) -> Array:
        """Return a band of frequencies, with no delay."""
        edges, kind = (low, "highpass") if high is None else ((low, high), "bandpass")
        sections = butter(2, edges, kind, fs=self.rate, output="sos")
        return sosfiltfilt(sections, self.values).astype(np.float32)

    def places(self, samples: Array) -> Floats:
        """Return where the signal's samples lie in `values`."""
        return (samples / self.fs + MARGIN) * self.rate

    def samples(self, places: Array) -> Floats:
        """Undo `places`."""
        return (places / self.rate - MARGIN) * self.fs

    def dead_seconds(self, first: Array, end: Array) -> Floats:
        """Return how much is missing or held between each two of the signal's samples."""
        lengths = np.diff(self.dead).ravel()
        totals = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()]).ravel()
        before = np.interp([first, end], np.r_[-1, self.dead.ravel()], np.r_[0, totals])
        return (before[1] - before[0]) / self.fs
