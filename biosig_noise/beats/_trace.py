"""A signal at one rate and scale, whatever its own, with its dropouts and flatlines bridged."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from .._validation import Array, Floats, Indices
from ..io import Samples, as_signal
from ..preprocessing import band_pass, condition, covered, resample, sinc_table, with_ends_held

MARGIN = 2.0  # seconds added at each end, in which filters settle and edge beats fit


def as_ecg(signal: Any, fs: Any, report: Any = None) -> tuple[Samples, float]:
    """Return an ECG's samples, which may stay on disk, and its rate."""
    # Not as modality="ecg", which would overrule a guess from the name without notice.
    own = as_signal(signal, fs, report=report)
    if own.modality != "ecg":
        raise ValueError(
            "This is a PPG by its name, its file's or its report, and only an ECG's beats have "
            "shapes and classes. Choose an ECG or, if it is misnamed, pass its bare samples and fs."
        )
    return own.samples, own.fs


class Trace(NamedTuple):
    """Samples at `rate`, of which the first lies `MARGIN` before the signal's."""

    values: Array
    rate: float
    fs: float
    gain: float  # what one of `values` is in the signal's unit
    invalid: Indices  # start and stop, in the signal's samples, of each dropout or flatline

    @classmethod
    def of(cls, samples: Floats, fs: float, rate: float, highest: float) -> Self:
        """Keep what lies below `highest` Hz. `samples` is overwritten."""
        invalid, gain = condition(samples, fs)
        table = sinc_table(fs, 0.75 * highest, 1.2 * highest)
        pad = math.ceil(MARGIN * fs) + table.shape[1]
        padded = with_ends_held(samples, pad, pad)
        length = int((len(samples) / fs + 2 * MARGIN) * rate)
        values = resample(padded, table, pad - MARGIN * fs, fs / rate, length)
        return cls(values, rate, fs, gain, invalid[:, :2])

    def band(self, low: float, high: float | None = None) -> Array:
        """Return the values after a zero-phase band-pass filter."""
        return band_pass(self.values, self.rate, low, high)

    def places(self, samples: Array) -> Floats:
        """Return where the signal's samples lie in `values`."""
        return (samples / self.fs + MARGIN) * self.rate

    def invalid_seconds(self, first: Array, end: Array) -> Floats:
        """Return how much is dropout or flatline between each two of the signal's samples."""
        return covered(self.invalid, np.array([first, end]))[0] / self.fs
