"""The check of beat positions that a user brings."""

from typing import Any

import numpy as np

from .._validation import Indices, as_numbers


def check_peaks(peaks: Any, n_samples: int) -> Indices:
    """Return rising sample indices inside a signal of `n_samples`. There may be none."""
    if peaks is None or isinstance(peaks, dict):
        raise TypeError(
            f"peaks must be the sample index of each beat; got {type(peaks).__name__}. "
            "detect_beats finds them."
        )
    values = as_numbers(peaks, "peaks")
    if values.size and np.asarray(peaks).dtype == bool:
        raise ValueError("peaks is a boolean mask, not sample indices. Pass np.flatnonzero(mask).")
    if values.ndim != 1:
        raise ValueError(
            f"peaks must hold one sample index for each beat, shaped (n,); got {values.shape}."
        )
    is_broken = ~np.isfinite(values) | (values != np.round(values))
    if is_broken.any():
        raise ValueError(
            f"peaks must be whole sample indices, but holds {values[is_broken][0]}. Drop missing "
            "values, and for times in seconds pass np.round(times * fs)."
        )
    is_outside = (values < 0) | (values >= n_samples)
    if is_outside.any():
        raise ValueError(
            f"The peak at {values[is_outside][0]} is outside the signal, whose samples are 0 to "
            f"{n_samples - 1}. Check that the peaks belong to this signal, at this sampling rate."
        )
    indices = values.astype(np.intp)
    steps = np.diff(indices)
    if (steps < 0).any():
        first = np.argmax(steps < 0)
        raise ValueError(
            f"peaks is out of order: {indices[first + 1]} follows {indices[first]}. Sort it, and "
            "any labels with it. For a 0/1 mask, pass np.flatnonzero(mask)."
        )
    if (steps == 0).any():
        raise ValueError(
            f"The peak at {indices[np.argmax(steps == 0)]} is repeated. Pass np.unique(peaks)."
        )
    return indices
