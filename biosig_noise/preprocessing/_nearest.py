"""Matching times to the nearest of some marks."""

import numpy as np

from .._validation import Array, Indices


def nearest(rising: Array, values: Array) -> Indices:
    """Return for each value the index of the nearest among `rising`, which must not be empty."""
    return np.searchsorted((rising[:-1] + rising[1:]) / 2, values)
