"""Windows as frequency bands at one fixed rate, whatever rate they were recorded at."""

import numpy as np
from scipy import fft

from ..._kernels.levels import quiet_levels, weighted_quantiles
from ..._kernels.shapes import Edges, band_gain, smooth_ramp
from ..._kernels.similarity import PIECE_HOPS, mismatches
from ..._validation import Floats

# The windows are scaled to a range of 1, so this is far below any sensor's resolution.
TINY = 1e-9
_FADE_SECONDS = 0.1


def decibels(amplitude: Floats, reference: Floats | float = 1.0) -> Floats:
    """Return a ratio of amplitudes in dB."""
    return 20 * np.log10((amplitude + TINY) / (reference + TINY))


class BandView:
    """Bands of some windows, and averages over time that favour a window over its context."""

    def __init__(self, rows: Floats, fs: float, margin: int, rate: int) -> None:
        self.rate = rate
        self.seconds, self.context = rows.shape[1] / fs, margin / fs
        self.n_samples = round(self.seconds * rate)
        self.n_blocks = max(1, round(self.seconds))
        # The cosine transform mirrors the ends; fading them keeps hum from making a kink there.
        faded, n_fade = rows.copy(), round(_FADE_SECONDS * fs)
        fade = smooth_ramp(np.arange(0.5, n_fade, dtype=np.float64), 0, n_fade)
        for end in faded[:, :n_fade], faded[:, ::-1][:, :n_fade]:
            end -= (end - end.mean(axis=1, keepdims=True)) * (1 - fade)
        self._spectrum = fft.dct(faded, norm="forward", overwrite_x=True, workers=1)
        self._spectrum[:, 0] = 0

    def band(self, edges: Edges) -> Floats:
        """Return one band."""
        spectrum = self._spectrum[:, : self.n_samples]
        frequency = np.arange(spectrum.shape[1]) / (2 * self.seconds)
        gain = band_gain(frequency, edges)
        return fft.idct(spectrum * gain, n=self.n_samples, norm="forward", workers=1)

    def weights(self, times: Floats) -> Floats:
        """Return weights that are level over the window, fall to 0 across its context, sum to 1."""
        weights = np.minimum(np.minimum(times, self.seconds - times), max(self.context, TINY))
        return weights / weights.sum()

    def mean(self, values: Floats) -> Floats:
        """Return the weighted mean of values that are evenly spread over the time."""
        n = values.shape[1]
        return (values * self.weights((np.arange(n) + 0.5) * self.seconds / n)).sum(axis=1)

    def level(self, band: Floats, share: float) -> Floats:
        """Return in dB the magnitude that a band stays under for `share` of a typical second."""
        return self.mean(decibels(quiet_levels(band, self.n_blocks, share)))

    def mismatch(self, band: Floats, piece: float, lags: tuple[float, float]) -> "Pieces":
        """Return the RMS difference in dB between each piece and its best match."""
        hop = round(piece * self.rate / PIECE_HOPS)
        least, most = (min(round(lag * self.rate), self.n_samples) for lag in lags)
        errors = decibels(np.sqrt(mismatches(band, hop, least, most)))
        centres = (np.arange(errors.shape[1]) + PIECE_HOPS / 2) * hop / self.rate
        return Pieces(errors, self.weights(centres))


class Pieces:
    """A value for each piece of each window, and the pieces' weights."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        self._values, self._weights = values, weights

    def mean(self) -> Floats:
        """Return each window's weighted mean."""
        return (self._values * self._weights).sum(axis=1)

    def quantile(self, share: float) -> Floats:
        """Return each window's weighted quantile."""
        return weighted_quantiles(self._values, self._weights, share - 0.05, share + 0.05)
