"""What a sensor gives when it has lost the heart."""

import numpy as np

from .._validation import Floats
from ._noise import draw_noise
from ._shapes import drift

FAILURES = ("held", "railed", "lead-off hum", "amplifier noise")

_RAIL = 4.0


def draw_failure(kind: str, times: Floats, fs: float, rng: np.random.Generator) -> Floats:
    """Return a failure about a level of 0, in heights of a beat."""
    if kind == "held":
        return np.zeros(len(times))
    if kind == "railed":
        # A floating input, amplified so far that it rests on one rail or the other.
        return _RAIL * np.clip(40 * drift(times, rng.uniform(2, 5), rng), -1, 1)
    floor = rng.uniform(0.01, 0.03) * (rng.standard_normal(len(times)) + drift(times, 2, rng))
    if kind == "amplifier noise":
        return floor
    return floor + rng.uniform(0.3, 1.0) * draw_noise("hum", "ecg", times, fs, rng)
