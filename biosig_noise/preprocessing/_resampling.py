"""Resampling at any ratio, which SciPy's polyphase filter cannot do without drift."""

import math
from functools import lru_cache

import numpy as np

from .._parallel import kernel
from .._validation import Array, Floats


@lru_cache(maxsize=64)
def sinc_table(fs: float, passed: float, stopped: float) -> Array:
    """Return Kaiser-windowed sinc taps for each fractional delay, 60 dB down at `stopped` Hz."""
    if stopped > fs / 2:
        passed, stopped = passed * fs / 2 / stopped, fs / 2
    reach = 4 * math.ceil(1.9 * fs / (stopped - passed) / 4)
    n_phases = max(4, math.ceil(512 * 2 * stopped / fs))
    offsets = np.arange(1 - reach, reach + 1) - np.arange(n_phases + 1)[:, None] / n_phases
    taps = np.sinc(offsets * (passed + stopped) / fs) * np.i0(
        6 * np.sqrt(1 - (offsets / reach) ** 2)
    )
    return (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)


def with_ends_held(samples: Floats, before: int, after: int) -> Array:
    """Return the samples as float32, with the first and the last one repeated."""
    out = np.empty(before + len(samples) + after, np.float32)
    out[before : len(out) - after] = samples
    out[:before], out[len(out) - after :] = samples[0], samples[-1]
    return out


@kernel
def resample(samples: Array, table: Array, first: float, step: float, n_out: int) -> Array:
    """Return float32 `samples`, filtered, at ``first + i * step``. The taps must lie inside."""
    n_phases, n_taps = len(table) - 1, table.shape[1]
    out = np.empty(n_out, np.float32)
    for i in range(n_out):
        position = first + i * step
        whole = int(position)
        taps = table[int((position - whole) * n_phases + 0.5)]
        near = samples[whole + 1 - n_taps // 2 :]
        total = np.float32(0)
        for j in range(n_taps):
            total += taps[j] * near[j]
        out[i] = total
    return out


@kernel
def interpolated(values: Array, centres: Floats, offsets: Floats) -> Floats:
    """Return a row for each centre: the values at those offsets from it, between samples.

    Beyond the ends, the first and the last value hold.
    """
    out, last = np.empty((len(centres), len(offsets))), len(values) - 1
    for k in range(len(centres)):
        for i in range(len(offsets)):
            place = min(max(centres[k] + offsets[i], 0.0), float(last))
            before, after = np.float64(values[int(place)]), values[min(int(place) + 1, last)]
            out[k, i] = before + (place - int(place)) * (after - before)
    return out
