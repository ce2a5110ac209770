"""Saturation: samples that rest on the highest or lowest value that the amplifier gives."""

import numpy as np

from .._parallel import finite_kernel
from .._validation import Array, Floats, Indices

SATURATION_SECONDS = 2.0  # either way, in which an extreme is looked for: a beat at 30 a minute


@finite_kernel
def saturated_shares(samples: Array, borders: Indices, reach: int) -> Floats:
    """Return for each frame the share of samples that repeat an extreme value.

    The frames lie between `borders`, and the extremes are those of `reach` frames either way.
    """
    n = len(borders) - 1
    lows, highs, shares = np.empty(n, samples.dtype), np.empty(n, samples.dtype), np.empty(n)
    for f in range(n):
        frame = samples[borders[f] : borders[f + 1]]
        low = high = frame[0]
        for i in range(len(frame)):
            low, high = frame[i] if frame[i] < low else low, frame[i] if frame[i] > high else high
        lows[f], highs[f] = low, high
    for f in range(n):
        low, high, shares[f] = lows[f], highs[f], 0
        for other in range(max(f - reach, 0), min(f + reach + 1, n)):
            low, high = min(low, lows[other]), max(high, highs[other])
        if low == lows[f] or high == highs[f]:
            frame = samples[borders[f] : borders[f + 1]]
            later, count = frame[1:], 0
            for i in range(len(later)):
                count += (later[i] == frame[i]) & ((frame[i] == low) | (frame[i] == high))
            shares[f] = count / max(len(later), 1)
    return shares
