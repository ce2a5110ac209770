"""Statistics of the values near each one."""

import numpy as np

from .._parallel import kernel
from .._validation import Floats


@kernel
def running_mean(values: Floats, before: int, after: int) -> Floats:
    """Return the mean of the finite values near each one; NaN if there are none."""
    n = len(values)
    out, totals, counts = np.empty(n), np.empty(n + 1), np.empty(n + 1)
    totals[0] = counts[0] = 0
    for i in range(n):
        is_known = np.isfinite(values[i])
        totals[i + 1] = totals[i] + (values[i] if is_known else 0.0)
        counts[i + 1] = counts[i] + is_known
    for i in range(n):
        first, stop = max(i - before, 0), min(i + after + 1, n)
        out[i] = (totals[stop] - totals[first]) / (counts[stop] - counts[first])
    return out


@kernel
def running_quantile(values: Floats, before: int, after: int, share: float) -> Floats:
    """Return a quantile of the values near each one, leaving out NaN; NaN if all of them are."""
    n, count, ahead = len(values), 0, min(after, len(values))
    out, rising = np.empty(n), np.empty(min(before + after + 1, n) + 1)
    for i in range(-ahead, n):
        old = values[i - before - 1] if i > before else np.nan
        new = values[i + ahead] if i + ahead < n else np.nan
        # Counting and shifting are vectorised, and beat a search with its branches.
        below_old = below_new = 0
        for j in range(count):
            below_old += rising[j] < old
            below_new += rising[j] < new
        if old != old:
            below_old, count = count, count + 1
        if new != new:
            below_new, count = count, count - 1
        place = below_new - (below_new > below_old)
        for j in range(below_old, place):
            rising[np.uintp(j)] = rising[np.uintp(j + 1)]
        for j in range(below_old, place, -1):
            rising[np.uintp(j)] = rising[np.uintp(j - 1)]
        rising[place] = new
        if i >= 0:
            position = share * max(count - 1, 0)
            rank = int(position)
            out[i] = rising[rank] if count else np.nan
            if position > rank:
                out[i] += (position - rank) * (rising[rank + 1] - rising[rank])
    return out
