"""Measures of each short frame of one long signal."""

import numpy as np

from .._validation import Array, Floats, Indices
from .jit import finite_kernel, kernel
from .order import quantile


@kernel
def dead_runs(samples: Floats, least_held: int) -> Indices:
    """Return start, stop and kind of each run that is missing (0) or holds one value (1).

    A value is held if `least_held` samples in a row have it, whatever is missing between them.
    """
    runs = []
    n, start, level, is_held = len(samples), 0, np.nan, False
    while start < n:
        value, stop = samples[start], start + 1
        if np.isfinite(value):
            while stop < n and samples[stop] == value:
                stop += 1
            if value != level:
                level, count, ahead = value, stop - start, stop
                while ahead < n and count < least_held:
                    if samples[ahead] != value and np.isfinite(samples[ahead]):
                        break
                    count, ahead = count + (samples[ahead] == value), ahead + 1
                is_held = count >= least_held
            if is_held:
                runs.append((start, stop, 1))
        else:
            while stop < n and not np.isfinite(samples[stop]):
                stop += 1
            runs.append((start, stop, 0))
        start = stop
    out = np.empty((len(runs), 3), np.intp)
    for i, run in enumerate(runs):
        out[i, 0], out[i, 1], out[i, 2] = run
    return out


@kernel
def bridge(samples: Floats, runs: Indices) -> None:
    """Overwrite dead runs with straight lines between their neighbours, so no step is left."""
    n, i = len(samples), 0
    while i < len(runs):
        start = runs[i, 0]
        while i + 1 < len(runs) and runs[i + 1, 0] == runs[i, 1]:
            i += 1
        stop = runs[i, 1]
        before = samples[start - 1] if start > 0 else samples[stop] if stop < n else 0.0
        after = samples[stop] if stop < n else before
        for j in range(start, stop):
            samples[j] = before + (after - before) * ((j - start + 1) / (stop - start + 1))
        i += 1


@finite_kernel
def frame_extremes(samples: Array, borders: Indices) -> Floats:
    """Return each frame's lowest and highest value, the share of samples that repeat each,
    the share that repeat the sample before, and the variance.
    """  # noqa: D205
    out = np.empty((len(borders) - 1, 6))
    for f in range(len(out)):
        frame = samples[borders[f] : borders[f + 1]]
        n, first = len(frame), frame[0]
        low = high = first
        total = squares = np.float32(0)
        for i in range(n):
            value = frame[i]
            low, high = value if value < low else low, value if value > high else high
            total += value - first
            squares += (value - first) * (value - first)
        at_low = at_high = held = 0
        later = frame[1:]
        for i in range(n - 1):
            same = later[i] == frame[i]
            held += same
            at_low += same & (frame[i] == low)
            at_high += same & (frame[i] == high)
        out[f, 0], out[f, 1] = low, high
        out[f, 2], out[f, 3], out[f, 4] = at_low / (n - 1), at_high / (n - 1), held / (n - 1)
        out[f, 5] = abs(squares / n - (total / n) ** 2)
    return out


@kernel
def projections(samples: Array, starts: Indices, waves: Array) -> Array:
    """Return the dot product of each of `waves` with the samples from each start on."""
    out = np.empty((len(starts), len(waves)), np.float32)
    for f in range(len(starts)):
        near = samples[starts[f] :]
        first = near[0]
        for w in range(len(waves)):
            wave, total = waves[w], np.float32(0)
            for i in range(len(wave)):
                total += wave[i] * (near[i] - first)
            out[f, w] = total
    return out


@finite_kernel
def frame_levels(band: Array, n_frames: int, length: int) -> Array:
    """Return each frame's mean square, that of its quietest and of its median quarter, its
    lowest value and its highest.
    """  # noqa: D205
    out, quarters = np.empty((5, n_frames), np.float32), np.empty(4, np.float32)
    part = length // 4
    for f in range(n_frames):
        frame = band[f * length :]
        low = high = frame[0]
        for q in range(4):
            total = np.float32(0)
            for i in range(q * part, (q + 1) * part):
                value = frame[np.uintp(i)]
                total += value * value
                low, high = value if value < low else low, value if value > high else high
            quarters[q] = total / part
        a, b, c, d = quarters[0], quarters[1], quarters[2], quarters[3]
        out[0, f], out[1, f] = (a + b + c + d) / 4, min(a, b, c, d)
        out[2, f] = (max(min(a, b), min(c, d)) + min(max(a, b), max(c, d))) / 2
        out[3, f], out[4, f] = low, high
    return out


@kernel
def running_quantile(values: Floats, before: int, after: int, share: float) -> Floats:
    """Return a quantile of the values near each one, leaving out NaN; NaN if all of them are."""
    n = len(values)
    known, places = np.empty(n), np.zeros(n + 1, np.intp)
    for i in range(n):
        known[places[i]] = values[i]
        places[i + 1] = places[i] + (values[i] == values[i])
    out, scratch = np.full(n, np.nan), np.empty(before + after + 1)
    for i in range(n):
        first, stop = places[max(i - before, 0)], places[min(i + after + 1, n)]
        if first < stop:
            out[i] = quantile(known[first:stop], share, scratch)
    return out
