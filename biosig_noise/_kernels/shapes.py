"""Ramps, and the gain curves made of them."""

import numpy as np

from .._validation import Array

# Where a band starts to pass, passes fully, starts to fall, and has fallen, in Hz. Gentle edges
# keep a beat from ringing into the quiet between beats.
Edges = tuple[float, float, float, float]


def ramp(values: Array, low: float, high: float) -> Array:
    """Return 0 up to `low`, 1 from `high`, and a straight line between."""
    return np.clip((values - low) / (high - low), 0, 1)


def smooth_ramp(values: Array, low: float, high: float) -> Array:
    """Return a `ramp` without corners."""
    return np.sin(np.pi / 2 * ramp(values, low, high)) ** 2


def band_gain(frequency: Array, edges: Edges) -> Array:
    """Return a band's gain at each frequency."""
    return smooth_ramp(frequency, *edges[:2]) * (1 - smooth_ramp(frequency, *edges[2:]))
