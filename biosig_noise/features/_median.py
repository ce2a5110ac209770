"""The median of a row whose mean and standard deviation are known."""

import numpy as np

from .._parallel import finite_kernel, kernel
from .._validation import Floats
from ..preprocessing import quantile

_MOST_COUNTS, _FEW_VALUES = 6, 48


@kernel
def median(row: Floats, mean: float, deviation: float, scratch: Floats) -> float:
    """Return the median of finite values. `scratch` is at least as long.

    Counting the values below a level is vectorised, and moving them is not. So a few counts close
    in on the median, and only the values between the last two levels are searched. The mean and
    the deviation guide the levels, and have no part in the result.
    """
    n = len(row)
    low, high, below_low, below_high, level = -np.inf, np.inf, 0, n, mean
    for _ in range(_MOST_COUNTS):
        if below_high - below_low <= _FEW_VALUES or not low < level < high:
            break
        below = 0
        for i in range(n):
            below += row[i] < level
        if 2 * below == n:
            return _between_neighbours(row, level)
        if 2 * below < n:
            low, below_low = level, below
        else:
            high, below_high = level, below
        # A median is within one deviation of the mean. Aim past it, to move the farther bound.
        first, last = max(low, mean - deviation), min(high, mean + deviation)
        aim = n / 2 + (below_low + below_high - n) / 8
        level = first + (last - first) * (aim - below_low) / (below_high - below_low)
    place = np.uintp(0)
    for i in range(n):
        scratch[place] = value = row[i]
        place += np.uintp((low <= value) & (value < high))
    # The same number must be left out on both sides.
    kept, surplus = below_high - below_low, below_low - (n - below_high)
    scratch[kept : kept + abs(surplus)] = low if surplus > 0 else high
    return quantile(scratch[: kept + abs(surplus)], 0.5, scratch)


@finite_kernel
def _between_neighbours(row: Floats, level: float) -> float:
    """Return the mean of the greatest value below `level` and the least of the others."""
    largest = np.finfo(np.float64).max
    lower, upper = -largest, largest
    for i in range(len(row)):
        under, over = (row[i], largest) if row[i] < level else (-largest, row[i])
        lower, upper = under if under > lower else lower, over if over < upper else upper
    return lower + (upper - lower) / 2
