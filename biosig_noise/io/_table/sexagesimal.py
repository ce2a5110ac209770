"""Times of day that are written as one number, such as 105959.996."""

import numpy as np
import pandas as pd

from ..._validation import Floats
from .cells import DAY

SCALES = (1.0, 1e3, 1e6)  # HHMMSS.fff, and the same in whole milliseconds or microseconds.


def decode_times_of_day(numbers: Floats) -> Floats | None:
    """Return the seconds in numbers like HHMMSS.fff, or None if they cannot be such."""
    readings = (_seconds(numbers / scale) for scale in SCALES)
    return next((seconds for seconds in readings if seconds is not None), None)


def may_be_times_of_day(numbers: Floats) -> bool:
    """Tell whether numbers jump from 59 to 100 as times of day do, or a gap hides that."""
    numbers = numbers[:500_000][~np.isnan(numbers[:500_000])]
    for scale in SCALES:
        written = numbers / scale
        # Most times show at a glance that they never turn, or that they are no times of day.
        if not len(written) or written.min() // 100 == written.max() // 100:
            break
        if _seconds(written[::101]) is not None and (seconds := _seconds(written)) is not None:
            steps = np.diff(seconds)
            at_turns = steps[np.diff(written // 100) != 0]
            is_seamless = ((at_turns > 0) & (at_turns <= 1.001)).any()
            may_hide = len(at_turns) and scale == 1 and written[0] >= 10_000
            if (is_seamless or may_hide) and np.median(steps) < (1 if is_seamless else 0.1):
                return True
    return False


def _seconds(written: Floats) -> Floats | None:
    hours, minutes, seconds = written // 10_000, written // 100 % 100, written % 100
    if not len(written) or ((hours < 0) | (hours >= 24) | (minutes >= 60) | (seconds >= 60)).any():
        return None
    seconds += 3600 * hours + 60 * minutes
    return seconds + DAY * (pd.Series(seconds).ffill().diff() < 3600 - DAY).cumsum().to_numpy()
