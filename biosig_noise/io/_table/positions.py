"""The loop over a long table's times. It stands apart, since importing it loads numba."""

import numpy as np

from ..._parallel import difference, kernel
from ..._validation import Floats, Indices


@kernel
def grid_positions(times: Floats, period: float) -> tuple[Floats, Indices, float]:
    """Round each step to whole periods, and see how well that fits.

    Return each time's position; the rows after which positions are skipped; and the farthest that
    a time lies from the line through the first and the last, in periods.
    """
    positions, n_gaps = np.empty(len(times)), 0
    positions[0] = 0
    for i in range(1, len(times)):
        advance = max(np.rint(difference(times[i], times[i - 1]) / period), 1)
        positions[i], n_gaps = positions[i - 1] + advance, n_gaps + (advance > 1)
    slope = positions[-1] / difference(times[-1], times[0])
    gaps, n_gaps, farthest = np.empty(n_gaps, np.intp), 0, 0.0
    for i in range(1, len(times)):
        farthest = max(farthest, abs(difference(times[i], times[0]) * slope - positions[i]))
        if positions[i] > positions[i - 1] + 1:
            gaps[n_gaps], n_gaps = i - 1, n_gaps + 1
    return positions, gaps, farthest
