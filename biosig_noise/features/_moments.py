"""Amplitude statistics of each row."""

import numpy as np

from .._parallel import difference, kernel
from .._validation import Floats
from ._median import median

STATISTICS = ("mean", "variance", "skewness", "kurtosis", "zcr", "energy", "rms", "median")


@kernel
def mean_above_first(row: Floats) -> float:
    """Return the mean less the first sample, which is exact on a flat row and at any offset."""
    first = row[0]
    total = 0.0
    for i in range(len(row)):
        total += difference(row[i], first)
    return total / len(row)


@kernel
def _crossing_rate(row: Floats, level: float) -> float:
    crossings = 0
    for i in range(len(row) - 1):
        crossings += (row[i] < level) != (row[i + 1] < level)
    return crossings / max(len(row) - 1, 1)


@kernel
def row_statistics(rows: Floats, cross_mean: bool, with_median: bool) -> Floats:
    """Return the `STATISTICS` of each row; all are NaN if a sample is not finite."""
    n_rows, length = rows.shape
    out = np.empty((n_rows, len(STATISTICS)))
    scratch = np.empty(length)
    for r in range(n_rows):
        row = rows[r]
        first = row[0]
        shift = mean_above_first(row)
        if not np.isfinite(shift):
            out[r] = np.nan
            continue
        m2 = m3 = m4 = 0.0
        for i in range(length):
            deviation = difference(difference(row[i], first), shift)
            square = deviation * deviation
            m2 += square
            m3 += square * deviation
            m4 += square * square
        mean = first + shift
        variance = m2 / length
        power = variance + mean * mean
        out[r, 0] = mean
        out[r, 1] = variance
        out[r, 2] = m3 / m2 / np.sqrt(variance) if m2 > 0 else 0.0
        out[r, 3] = m4 / m2 / variance - 3 if m2 > 0 else 0.0
        out[r, 4] = _crossing_rate(row, mean if cross_mean else 0.0)
        out[r, 5] = power * length
        out[r, 6] = np.sqrt(power)
        out[r, 7] = median(row, mean, np.sqrt(variance), scratch) if with_median else np.nan
    return out
