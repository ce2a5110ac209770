"""Quantiles without a sort."""

import numpy as np

from .._parallel import kernel
from .._validation import Floats


@kernel
def _pivot(values: Floats, rank: int, draw: int) -> float:
    """Return the one of three scattered values that is likeliest to lie near `rank`."""
    n = len(values)
    a, b, c = (
        values[draw * n >> 16],
        values[(draw ^ 0x5555) * n >> 16],
        values[(draw ^ 0xAAAA) * n >> 16],
    )
    if 4 * rank < n:
        return min(a, b, c)
    if 4 * rank > 3 * n:
        return max(a, b, c)
    return max(min(a, b), min(max(a, b), c))


@kernel
def _narrow(values: Floats, rank: int, draw: int, kept: Floats) -> tuple[int, int, float]:
    """Copy to `kept` the values on `rank`'s side of a pivot.

    Return their number (0 if the pivot has that rank), the rank among them, and the pivot.
    Counting first and copying without a branch makes this twice as fast as `np.partition`.
    """
    pivot = _pivot(values, rank, draw)
    below = above = 0
    for i in range(len(values)):
        below += values[i] < pivot
        above += values[i] > pivot
    if below <= rank < len(values) - above:
        return 0, rank, pivot
    place = np.uintp(0)
    if rank < below:
        for i in range(len(values)):
            value = values[i]
            kept[place] = value
            place += np.uintp(value < pivot)
        return below, rank, pivot
    for i in range(len(values)):
        value = values[i]
        kept[place] = value
        place += np.uintp(value > pivot)
    return above, rank - (len(values) - above), pivot


@kernel
def quantile(values: Floats, share: float, scratch: Floats) -> float:
    """Return `np.quantile(values, share)` of finite values. `scratch` is at least as long."""
    position = share * (len(values) - 1)
    rank = int(position)
    weight = position - rank
    n, draw, upper = len(values), 0x3C6E, np.inf
    for i in range(n):
        scratch[i] = values[i]
    while True:
        draw = (draw * 25173 + 13849) & 0xFFFF
        n_kept, next_rank, pivot = _narrow(scratch[:n], rank, draw, scratch)
        if n_kept == 0:
            break
        if next_rank == rank:  # the lower side was kept, so the pivot is the least one dropped
            upper = pivot
        n, rank = n_kept, next_rank
    if weight == 0:
        return pivot
    up_to_pivot = 0
    for i in range(n):
        up_to_pivot += scratch[i] <= pivot
        upper = min(upper, scratch[i] if scratch[i] > pivot else upper)
    return pivot if up_to_pivot > rank + 1 else pivot + weight * (upper - pivot)
