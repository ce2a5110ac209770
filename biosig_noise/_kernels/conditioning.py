"""Making raw samples fit for filters: no gaps, no steps into held values, and one scale."""

import numpy as np

from .._validation import Floats, Indices
from .frames import bridge, dead_runs

HELD_SECONDS = 1.0  # no living sensor repeats one value for this long

_WILD = 1000  # times the usual range: a code for "missing", such as -9999, and no measurement
_ROUNDING = 1e-11  # of the offset: a range this small is arithmetic's, and no converter's


def condition(samples: Floats, fs: float) -> tuple[Indices, float]:
    """Bridge the dead runs in place, and bring the rest to lie from -1 to 1.

    Single precision then loses nothing to an offset or a unit. Return the runs as `dead_runs`
    does, and what 1 now is in the signal's unit.
    """
    some = samples[:: 1 + len(samples) // 2000]
    some = some[1:][(some[1:] != some[:-1]) & np.isfinite(some[1:])]
    if len(some) >= 100:
        low, high = np.quantile(some, [0.02, 0.98], method="nearest").tolist()
        margin = _WILD * (high - low) or np.inf
        samples[(samples < low - margin) | (samples > high + margin)] = np.nan
    dead = dead_runs(samples, round(HELD_SECONDS * fs))
    bridge(samples, dead)

    low, high = samples.min() / 2, samples.max() / 2
    samples -= low + high
    samples /= high - low if high - low > _ROUNDING * abs(low + high) else np.inf
    return dead, high - low
