"""How well each short piece of a row is repeated elsewhere in it."""

import numpy as np

from .._validation import Floats
from .jit import kernel

PIECE_HOPS = 4


@kernel
def mismatches(rows: Floats, hop: int, least_lag: int, most_lag: int) -> Floats:
    """Return each piece's variance of the difference from its best match.

    A piece is `PIECE_HOPS` hops long, and one starts at every hop. Its matches lie from
    `least_lag` to `most_lag` samples away, either way; without any, its own variance stands.
    """
    n_rows, n = rows.shape
    length, n_lags = PIECE_HOPS * hop, 2 * most_lag + 1
    out = np.empty((n_rows, n // hop - PIECE_HOPS + 1))
    padded, sums = np.zeros(n + 2 * most_lag), np.zeros(n - length + 1)
    # Squared differences at every lag, kept hop by hop, since neighbouring pieces share them.
    squares, errors = np.empty((PIECE_HOPS, n_lags)), np.empty(n_lags)
    for r in range(n_rows):
        row = rows[r]
        for i in range(n):
            padded[most_lag + i] = row[i]
        sums[0] = row[:length].sum()
        for i in range(1, len(sums)):
            sums[i] = sums[i - 1] + (row[i + length - 1] - row[i - 1])
        for h in range(n // hop):
            newest = squares[h % PIECE_HOPS]
            newest[:] = 0.0
            for i in range(h * hop, (h + 1) * hop):
                value, others = row[i], padded[i : i + n_lags]
                for lag in range(n_lags):
                    newest[lag] += (value - others[lag]) ** 2
            piece = h - PIECE_HOPS + 1
            if piece < 0:
                continue
            start = piece * hop
            for lag in range(n_lags):
                errors[lag] = squares[0, lag] + squares[1, lag] + squares[2, lag] + squares[3, lag]
            best = np.inf
            for first, last in (
                (start - most_lag, start - least_lag),
                (
                    start + least_lag,
                    start + most_lag,
                ),
            ):
                first, stop = max(first, 0), min(last + 1, len(sums))
                if first < stop:
                    own, others = sums[start], sums[first:stop]
                    totals = errors[first - start + most_lag :]
                    for j in range(len(others)):
                        best = min(best, totals[j] - (own - others[j]) ** 2 * (1 / length))
            out[r, piece] = max(best, 0.0) / length if best < np.inf else row[start:][:length].var()
    return out


@kernel
def _period(row: Floats, shortest: int, longest: int) -> int:
    """Return the first lag at which the autocorrelation has a strong peak."""
    n = len(row)
    correlation = np.zeros(longest + 2)
    for lag in range(shortest - 1, longest + 2):
        later = row[lag:]
        product = early = late = 0.0
        for i in range(n - lag):
            product += row[i] * later[i]
            early += row[i] ** 2
            late += later[i] ** 2
        correlation[lag] = product / np.sqrt(early * late) if early * late > 0 else 0.0
    peaks = np.full(longest + 1, -np.inf)
    for lag in range(shortest, longest + 1):
        if correlation[lag - 1] <= correlation[lag] > correlation[lag + 1]:
            peaks[lag] = correlation[lag]
    best = peaks.max()
    # Not the highest, which may lie at twice the period.
    return int(np.argmax(peaks >= min(best, 0.6 * best))) if best > -np.inf else longest


@kernel
def _unlikeness(a: Floats, b: Floats) -> float:
    """Return the squared difference over the summed squares, with each one's mean removed."""
    mean_a, mean_b = a.mean(), b.mean()
    apart = total = 0.0
    for i in range(len(a)):
        x, y = a[i] - mean_a, b[i] - mean_b
        apart += (x - y) ** 2
        total += x * x + y * y
    return apart / total if total > 0 else 1.0


@kernel
def cycle_mismatches(rows: Floats, shortest: int, longest: int, n_places: int) -> Floats:
    """Return, at evenly spread places, how unlike one cycle is to the one before and after it.

    0 is an exact repeat, and 1 is no likeness. Each neighbour may come up to a quarter early or
    three tenths late. Cycles last from `shortest` to `longest`, at most half a row.
    """
    n_rows, n = rows.shape
    out = np.ones((n_rows, n_places))
    for r in range(n_rows):
        row = rows[r]
        period = _period(row, shortest, longest)
        for place in range(n_places):
            start = min(max((2 * place + 1) * n // (2 * n_places) - period // 2, 0), n - period)
            cycle = row[start : start + period]
            total = n_sides = 0.0
            for side in -1, 1:
                best = np.inf
                for lag in range(3 * period // 4, 13 * period // 10 + 1):
                    other = start + side * lag
                    if 0 <= other <= n - period:
                        best = min(best, _unlikeness(cycle, row[other : other + period]))
                # A side that lacks room for a neighbour at the usual distance cannot be judged.
                if 0 <= start + side * period <= n - period:
                    total += best
                    n_sides += 1
            out[r, place] = total / n_sides if n_sides else np.nan
    return out
