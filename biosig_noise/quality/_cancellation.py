"""Taking out of a PPG what an accelerometer explains."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter1d

from .._validation import Array, Floats
from ..preprocessing import band_pass, hann

RATE = 32  # Hz
MARGIN = 16 * RATE  # samples either side of a piece, which its frames and their context reach

_FRAME, _HOP = 4 * RATE, RATE // 2
_HIGHEST = 7  # Hz
_CONTEXT = 33  # frames, over which the path from motion to light is taken as steady
_RIDGE, _FLOOR = 0.01, 0.02


def without_motion(pulses: Floats, swings: Array) -> Floats:
    """Return pulses less their short-time Wiener estimate from three axes of acceleration in g.

    The samples are at `RATE`, and a whole number of half seconds.
    """
    taper, n_bins = hann(_FRAME).astype(np.float32), _HIGHEST * _FRAME // RATE
    rows = np.vstack([band_pass(pulses - pulses[0], RATE, 0.4), swings])
    frames = sliding_window_view(rows, _FRAME, axis=1)[:, ::_HOP]
    spectra = np.moveaxis(fft.rfft(frames * taper)[..., :n_bins], 0, -1)  # frames, bins, rows
    axes = spectra[..., 1:]
    products = uniform_filter1d(axes.conj()[..., None] * spectra[..., None, :], _CONTEXT, axis=0)
    power = np.trace(products[..., 1:], axis1=-2, axis2=-1).real
    ridge = _RIDGE * power.max(axis=1) + (_FLOOR * taper.sum()) ** 2
    products /= ridge[:, None, None, None]  # so that no determinant overflows
    covariance = products[..., 1:] + np.eye(3, dtype=np.float32)
    explained = (axes * _solved(covariance, products[..., 0])).sum(axis=-1)
    parts = (fft.irfft(explained, _FRAME) * taper).reshape(len(explained), -1, _HOP)
    artifact = np.zeros((len(pulses) // _HOP, _HOP))
    for shift in range(parts.shape[1]):
        artifact[shift : shift + len(parts)] += parts[:, shift]
    return pulses - artifact.ravel() * _HOP / (taper @ taper)


def _solved(matrices: Array, right: Array) -> Array:
    """Solve many systems of three by Cramer's rule. LAPACK takes far longer over each."""
    a, b, c = np.moveaxis(matrices, -1, 0)
    cofactors = np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)], axis=-2)
    determinants = np.einsum("...i,...i", cofactors[..., 0, :], a)
    return np.einsum("...ij,...j", cofactors / determinants[..., None, None], right)
