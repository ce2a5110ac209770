"""How exactly a signal repeats. A heart never does so to the sample, and a machine does."""

import numpy as np

from .._parallel import finite_kernel
from .._validation import Array

# In windows. Some multiple of any period up to 2 s lies among the lags.
_SHORTEST_LAG, _LONGEST_LAG = 2, 6
_SPAN, _LEAST_SPAN = 6, 3


@finite_kernel
def aperiodicity(wave: Array, n_windows: int) -> Array:
    """Return the RMS difference near each window from the best later copy, over the RMS signal.

    This is the least of YIN's difference function (de Cheveigné & Kawahara 2002), interpolated
    between lags. It is -1 where the signal is too short to tell.
    """
    length, n_starts = len(wave) // n_windows, n_windows - _LONGEST_LAG
    out = np.empty(n_windows, np.float32)
    if n_starts < _LEAST_SPAN:
        for w in range(n_windows):
            out[w] = -1
        return out
    n_lags = (_LONGEST_LAG - _SHORTEST_LAG) * length
    differences = np.empty((n_starts, n_lags), np.float32)
    energies = np.empty(n_starts, np.float32)
    for w in range(n_starts):
        own, row, energies[w] = wave[w * length :], differences[w], 0
        for lag in range(n_lags):
            row[lag] = 0
        for i in range(0, length, 4):
            a, b, c, d = own[i], own[i + 1], own[i + 2], own[i + 3]
            later = own[i + _SHORTEST_LAG * length :]
            second, third, fourth = later[1:], later[2:], later[3:]
            energies[w] += a * a + b * b + c * c + d * d
            for lag in range(n_lags):
                e, f, g, h = later[lag] - a, second[lag] - b, third[lag] - c, fourth[lag] - d
                row[lag] += e * e + f * f + g * g + h * h
    span, total = min(_SPAN, n_starts), np.empty(n_lags, np.float32)
    # In this form the loops are vectorised: no offset in an index, and the least by itself.
    centres, nexts, vertices = total[1:], total[2:], np.empty(n_lags, np.float32)
    for w in range(n_windows):
        first = min(max(w - (_SPAN + _LONGEST_LAG) // 2 + 1, 0), n_starts - span)
        energy = np.float32(1e-30)
        for lag in range(n_lags):
            total[lag] = 0
        for start in range(first, first + span):
            row, energy = differences[start], energy + energies[start]
            for lag in range(n_lags):
                total[lag] += row[lag]
        least = vertices[-2] = vertices[-1] = energy
        for lag in range(n_lags - 2):
            before, here, after = total[lag], centres[lag], nexts[lag]
            is_dip = (here < before) & (here < after)
            slope, curvature = after - before, (before - here) + (after - here)
            curvature = curvature if is_dip else np.float32(1)
            vertex = here - slope * (slope / curvature) / np.float32(8)
            vertices[lag] = vertex if is_dip else energy
        for lag in range(n_lags):
            least = vertices[lag] if vertices[lag] < least else least
        out[w] = np.sqrt(least / energy) if least > 0 else 0
    return out
