"""What the sensor, and not the heart, puts into a window: held values, rails and hum."""

from typing import NamedTuple

import numpy as np

from ..._kernels.levels import stuck_shares
from ..._kernels.spectrum import band_powers, hann
from ..._validation import Floats
from .view import TINY

_FLAT_SECONDS = 0.5  # longer than the quiet between the beats of a coarsely rounded ECG
_TOLERANCE = 1e-3  # of the window's range
_MAINS = (50, 60)


class Sensor(NamedTuple):
    """Shares from 0 to 1, and two RMS amplitudes."""

    flat: Floats
    clipping: Floats
    hum_50: Floats
    hum_60: Floats
    hum_rms: Floats
    rms_above_band: Floats


def measure_sensor(rows: Floats, fs: float, margin: int, band_top: float) -> Sensor:
    """Measure the windows without their context. The heart's band ends at `band_top` Hz."""
    flat, clipping = stuck_shares(rows, margin, round(_FLAT_SECONDS * fs), _TOLERANCE).T
    length = rows.shape[1] - 2 * margin
    core = np.ascontiguousarray(rows[:, margin : margin + length])
    core.flags.writeable = False
    frequency = np.fft.rfftfreq(length, 1 / fs)
    reach = max(1.0, 2 * frequency[1]) + 1e-6  # the taper spreads a line over two bins either way
    limits = [(0, np.inf), (band_top, np.inf)]
    for mains in _MAINS:
        limits += [(mains - reach, mains + reach), (mains - 3 * reach, mains + 3 * reach)]
    bins = frequency.searchsorted(limits)
    widths = np.diff(bins).ravel()
    taper = hann(length)
    powers = np.zeros((len(limits), len(rows)))
    powers[widths > 0] = band_powers(core, taper / np.linalg.norm(taper), bins[widths > 0]).T
    # A line is what stands above the broadband noise around it.
    line, wide = powers[2::2], powers[3::2]
    background = (wide - line) * (widths[2::2] / np.maximum(widths[3::2] - widths[2::2], 1))[
        :, None
    ]
    hum = np.maximum(line - 2 * background, 0)
    hum_50, hum_60 = np.minimum(hum / (powers[0] + TINY**2), 1)
    return Sensor(flat, clipping, hum_50, hum_60, np.sqrt(hum.sum(axis=0)), np.sqrt(powers[1]))
