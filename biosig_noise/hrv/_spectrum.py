"""The power of the NN intervals in the low and the high frequency band."""

import numpy as np
from scipy import fft
from scipy.interpolate import make_interp_spline
from scipy.signal.windows import tukey

from .._validation import Floats

SPECTRUM_SECONDS = 120.0  # five cycles of the lowest frequency

_BANDS = (0.04, 0.15), (0.15, 0.4)  # Hz
_RUN_SECONDS, _BRIDGED_SECONDS, _TAPER_SECONDS = 60.0, 5.0, 10.0
_LEAST_COVERAGE = 0.75  # of a run; where more is interpolated, the high band loses too much
_RATE = 4  # Hz


def lf_hf_powers(times: Floats, nn: Floats, step: float) -> Floats:
    """Return LF and HF power in ms², over the runs that no long gap breaks, or NaN.

    The intervals `nn` end at `times`, in seconds. `step` is the ms that they were rounded to.
    """
    breaks = np.flatnonzero(np.diff(times) > _BRIDGED_SECONDS) + 1
    energy, total = np.zeros((2, len(_BANDS))), 0.0
    for ends, run in zip(np.split(times, breaks), np.split(nn, breaks), strict=True):
        seconds = ends[-1] - ends[0]
        if seconds >= _RUN_SECONDS and run.sum() >= 1000 * _LEAST_COVERAGE * seconds:
            energy += seconds * _powers_of_run(ends, run, step)
            total += seconds
    measured, rounding = energy
    # The margin lets in a window of two minutes, whose beats do not reach its very ends.
    if total < 0.9 * SPECTRUM_SECONDS:
        return np.full(len(_BANDS), np.nan)
    return np.where(measured < 2 * rounding, np.nan, measured - rounding) / total


def _powers_of_run(times: Floats, nn: Floats, step: float) -> Floats:
    """Return each band's power, and in a second row the part that rounding gives."""
    spline = make_interp_spline(times, nn, check_finite=False)
    tachogram = spline(np.arange(times[0], times[-1], 1 / _RATE))
    # One periodogram, tapered only at its ends, weighs every minute alike. Welch's segments do
    # not, and summing over a band averages as much as they would.
    n, offsets = len(tachogram), np.arange(len(tachogram)) - (len(tachogram) - 1) / 2
    taper = tukey(n, 2 * _TAPER_SECONDS * _RATE / n, sym=False)
    tachogram -= tachogram.mean() + offsets * np.sum(offsets * tachogram) / np.sum(offsets**2)
    # SciPy's periodogram gives the same, in ten times the time.
    frequency = fft.rfftfreq(4 * n, 1 / _RATE)[: 4 * n // _RATE // 2]
    density = 2 * abs(fft.rfft(tachogram * taper, 4 * n)[: len(frequency)]) ** 2
    density /= _RATE * np.sum(taper**2)
    # Rounding errors are white in the beats' times, and an interval is the difference of two.
    period = nn.mean() / 1000
    rounding = 2 * period * step**2 / 3 * np.sin(np.pi * frequency * period) ** 2
    bands = np.array([(frequency >= low) & (frequency < high) for low, high in _BANDS])
    return frequency[1] * np.array([density, rounding]) @ bands.T
