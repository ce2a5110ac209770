"""Band powers of each row, by Welch's method."""

import numpy as np
from scipy import fft

from .._validation import Floats, Indices
from .jit import difference, kernel
from .moments import mean_above_first


def hann(length: int) -> Floats:
    """Return the periodic Hann taper."""
    return np.hanning(length + 1)[:-1]


@kernel
def _tapered_segments(rows: Floats, taper: Floats) -> Floats:
    length = len(taper)
    hop = length - length // 2
    n_segments = (rows.shape[1] - length) // hop + 1
    out = np.empty((len(rows), n_segments, length))
    for r in range(len(rows)):
        # No segment covers the last few samples, yet a gap there spoils the row too.
        unused = rows[r, (n_segments - 1) * hop + length :]
        spoiled = len(unused) > 0 and not np.isfinite(mean_above_first(unused))
        for s in range(n_segments):
            segment, tapered = rows[r, s * hop : s * hop + length], out[r, s]
            first = segment[0]
            shift = np.nan if spoiled else mean_above_first(segment)
            for i in range(length):
                tapered[i] = difference(difference(segment[i], first), shift) * taper[i]
    return out


@kernel
def _sum_bands(parts: Floats, bins: Indices, length: int) -> Floats:
    # `parts` holds each bin's real and imaginary part in turn.
    n_rows, n_segments, _ = parts.shape
    out = np.zeros((n_rows, len(bins)))
    for r in range(n_rows):
        for s in range(n_segments):
            for b in range(len(bins)):
                first, stop = bins[b, 0], bins[b, 1]
                band = parts[r, s, 2 * first : 2 * stop]
                total = 0.0
                for i in range(len(band)):
                    total += band[i] * band[i]
                # Every bin stands for two frequencies, except those at 0 Hz and at Nyquist.
                total *= 2
                if first == 0:
                    total -= band[0] ** 2
                if 2 * (stop - 1) == length:
                    total -= band[-2] ** 2
                out[r, b] += total / n_segments
    return out


def band_powers(rows: Floats, taper: Floats, bins: Indices) -> Floats:
    """Integrate each row's one-sided spectral density over ranges of bins.

    `taper` is as long as a segment and has unit energy. Segments overlap by half, and each
    loses its mean. `bins` has a first bin and a stop for each band.
    """
    spectra = fft.rfft(_tapered_segments(rows, taper), workers=1)
    return _sum_bands(spectra.view(np.float64), bins, len(taper)) / len(taper)
