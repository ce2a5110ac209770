"""The power of the NN intervals in the low and the high frequency band."""

import numpy as np
from scipy import fft

from .._parallel import kernel
from .._validation import Floats

SPECTRUM_SECONDS = 120.0  # five cycles of the lowest frequency

_BORDERS = 0.04, 0.15, 0.4  # of the two bands, in Hz
_RUN_SECONDS, _BRIDGED_SECONDS, _TAPER_SECONDS = 60.0, 5.0, 10.0
_LEAST_COVERAGE = 0.75  # of a run; where more is interpolated, the high band loses too much
_RATE = 4  # Hz


def lf_hf_powers(times: Floats, nn: Floats, step: float) -> Floats:
    """Return LF and HF power in ms², over the runs that no long gap breaks, or NaN.

    The intervals `nn` end at `times`, in seconds. `step` is the ms that they were rounded to.
    """
    breaks = np.flatnonzero(np.diff(times) > _BRIDGED_SECONDS) + 1
    energy, total = np.zeros((2, 2)), 0.0
    for ends, run in zip(np.split(times, breaks), np.split(nn, breaks), strict=True):
        seconds = ends[-1] - ends[0]
        if seconds >= _RUN_SECONDS and run.sum() >= 1000 * _LEAST_COVERAGE * seconds:
            energy += seconds * _powers_of_run(ends, run, step)
            total += seconds
    measured, rounding = energy
    # The margin lets in a window of two minutes, whose beats do not reach its very ends.
    if total < 0.9 * SPECTRUM_SECONDS:
        return np.full(2, np.nan)
    return np.where(measured < 2 * rounding, np.nan, measured - rounding) / total


def _powers_of_run(times: Floats, nn: Floats, step: float) -> Floats:
    """Return each band's power, and in a second row the part that rounding gives."""
    tachogram = _spline(times, nn, np.arange(times[0], times[-1], 1 / _RATE))
    n, taper_energy = len(tachogram), _detrend_and_taper(tachogram)
    # One periodogram, tapered only at its ends, weighs every minute alike. Welch's segments do
    # not, and summing over a band averages as much as they would.
    frequency = fft.rfftfreq(4 * n, 1 / _RATE)[: 4 * n // _RATE // 2]
    density = abs(fft.rfft(tachogram, 4 * n)[: len(frequency)]) ** 2 * (2 / _RATE / taper_energy)
    # Rounding errors are white in the beats' times, and an interval is the difference of two.
    period = nn.mean() / 1000
    rounding = 2 * period * step**2 / 3 * np.sin(np.pi * frequency * period) ** 2
    borders = frequency.searchsorted(_BORDERS)
    return frequency[1] * np.add.reduceat([density, rounding], borders, axis=1)[:, :-1]


@kernel
def _spline(times: Floats, values: Floats, at: Floats) -> Floats:
    """Return the not-a-knot cubic spline through five or more points, at rising times among them.

    SciPy's takes longer to set up than the rest of a window's measures take.
    """
    n = len(times)
    bends, above = np.empty(n), np.empty(n)  # second derivatives, by Thomas's algorithm
    bends[0] = above[0] = 0
    for i in range(1, n - 1):
        a, b = times[i] - times[i - 1], times[i + 1] - times[i]
        change = 6 * ((values[i + 1] - values[i]) / b - (values[i] - values[i - 1]) / a)
        lower, middle, upper = a, 2 * (a + b), b
        if i == 1:
            middle, upper = (a + b) * (2 + a / b), b - a * a / b
        elif i == n - 2:
            lower, middle = a - b * b / a, (a + b) * (2 + b / a)
        pivot = middle - lower * above[i - 1]
        above[i], bends[i] = upper / pivot, (change - lower * bends[i - 1]) / pivot
    for i in range(n - 3, 0, -1):
        bends[i] -= above[i] * bends[i + 1]
    for end, near, far in (0, 1, 2), (n - 1, n - 2, n - 3):
        slope = (bends[near] - bends[far]) / (times[near] - times[far])
        bends[end] = bends[near] + slope * (times[end] - times[near])
    out, i = np.empty(len(at)), 0
    for k in range(len(at)):
        while i < n - 2 and times[i + 1] <= at[k]:
            i += 1
        width = times[i + 1] - times[i]
        u = (at[k] - times[i]) / width
        sag = u * (1 - u) * ((2 - u) * bends[i] + (1 + u) * bends[i + 1]) * width * width / 6
        out[k] = values[i] + u * (values[i + 1] - values[i]) - sag
    return out


@kernel
def _detrend_and_taper(values: Floats) -> float:
    """Take off the best line and apply Tukey's taper, in place. Return the taper's energy."""
    n, ramp = len(values), _TAPER_SECONDS * _RATE
    total = moment = energy = 0.0
    for i in range(n):
        total, moment = total + values[i], moment + (i - (n - 1) / 2) * values[i]
    slope = 12 * moment / (n * (n * n - 1.0))
    for i in range(n):
        inside = min(i, n - i)
        taper = 1.0 if inside >= ramp else (1 - np.cos(np.pi * inside / ramp)) / 2
        values[i] = (values[i] - total / n - slope * (i - (n - 1) / 2)) * taper
        energy += taper * taper
    return energy
