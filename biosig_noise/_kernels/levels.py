"""Robust sizes of a signal, and the marks that a failing sensor leaves."""

import numpy as np

from .._validation import Floats
from .jit import kernel
from .order import quantile


@kernel
def quiet_levels(rows: Floats, n_blocks: int, share: float) -> Floats:
    """Return a quantile of the magnitude in each of `n_blocks` nearly equal blocks."""
    n_rows, n = rows.shape
    out, magnitude, scratch = np.empty((n_rows, n_blocks)), np.empty(n), np.empty(n)
    for r in range(n_rows):
        for i in range(n):
            magnitude[i] = abs(rows[r, i])
        for b in range(n_blocks):
            block = magnitude[b * n // n_blocks : (b + 1) * n // n_blocks]
            out[r, b] = quantile(block, share, scratch)
    return out


@kernel
def largest_swings(rows: Floats, span: int, n_blocks: int) -> Floats:
    """Return each block's largest change between two samples less than `span` apart."""
    n_rows, n = rows.shape
    out, swings = np.zeros((n_rows, n_blocks)), np.empty(n)
    for r in range(n_rows):
        row = rows[r]
        swings[:] = 0.0
        for lag in range(1, min(span, n)):
            later = row[lag:]
            for i in range(n - lag):
                swings[i] = max(swings[i], abs(later[i] - row[i]))
        for b in range(n_blocks):
            for i in range(b * n // n_blocks, (b + 1) * n // n_blocks):
                out[r, b] = max(out[r, b], swings[i])
    return out


@kernel
def weighted_quantiles(rows: Floats, weights: Floats, low: float, high: float) -> Floats:
    """Return each row's mean between two quantiles. The weights add up to 1.

    Unlike a single quantile, this does not jump when two nearly equal values change places.
    """
    out = np.zeros(len(rows))
    for r in range(len(rows)):
        row = rows[r]
        for i in range(len(row)):
            before = 0.0
            for j in range(len(row)):
                before += weights[j] * ((row[j] < row[i]) | ((row[j] == row[i]) & (j < i)))
            out[r] += row[i] * max(0.0, min(before + weights[i], high) - max(before, low))
    return out / (high - low)


@kernel
def stuck_shares(rows: Floats, margin: int, least_run: int, tolerance: float) -> Floats:
    """Return the shares of each row that are flat and that are clipped, margins left out.

    A sample is flat in a run of at least `least_run` that stay near the run's first, and clipped
    if it and the one before are near the same extreme. Near is `tolerance` of the range.
    """
    n_rows, n = rows.shape
    out = np.zeros((n_rows, 2))
    for r in range(n_rows):
        row = rows[r]
        core = row[margin : n - margin]
        low = high = core[0]
        for value in core:
            low, high = min(low, value), max(high, value)
        near = tolerance * (high - low)
        flat = start = 0
        for i in range(1, n + 1):
            if i == n or abs(row[i] - row[start]) > near:
                if i - start >= least_run:
                    flat += max(0, min(i, n - margin) - max(start, margin))
                start = i
        clipped = 0
        for i in range(len(core) - 1):
            a, b = core[i], core[i + 1]
            clipped += (high - min(a, b) < near) | (max(a, b) - low < near)
        out[r, 0], out[r, 1] = flat / len(core), clipped / len(core)
    return out
