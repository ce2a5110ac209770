"""A short signal with what is known of each of its windows."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt

from biosig_noise import Label
from biosig_noise.quality._network import N_CLASSES, QUESTIONS
from biosig_noise.quality._stretch import WINDOW_SECONDS, count_windows, sample_at

RATES = {
    "ecg": [100, 125, 128, 200, 250, 256, 300, 360, 360, 500],
    "ppg": [15, 20, 25, 30, 32, 50, 64, 64, 100, 125, 125, 250],
}


@dataclass
class Clip:
    """A training clip. A window may allow several classes, and NaN answers are not known."""

    signal: NDArray
    fs: float
    sources: set[str]
    fold: int
    allowed: NDArray
    answers: NDArray
    weight: float = 1.0
    # For a label of the whole clip: whether it is good, and the mean quality that divides.
    verdict: tuple[float, float] = field(default=(np.nan, np.nan))

    @classmethod
    def unknown(cls, signal: NDArray, fs: float, source: str, fold: int) -> Self:
        """Return a clip of which nothing is known yet."""
        n = count_windows(len(signal), fs)
        answers = np.full((n, len(QUESTIONS)), np.nan)
        return cls(signal, fs, {source}, fold, np.ones((n, N_CLASSES), bool), answers)

    @property
    def time(self) -> NDArray:
        """Each sample's time."""
        return np.arange(len(self.signal)) / self.fs

    @property
    def seconds(self) -> float:
        """The clip's length."""
        return len(self.signal) / self.fs

    def by_window(self, values: NDArray, reduce: np.ufunc = np.add) -> NDArray:
        """Return the mean, or another reduction, of a value per sample in each window."""
        starts = sample_at(np.arange(len(self.allowed)) * WINDOW_SECONDS, self.fs)
        reduced = reduce.reduceat(values.astype(float), starts)
        return reduced / np.diff(starts, append=len(values)) if reduce is np.add else reduced

    def mark(self, where: NDArray, labels: list[Label], readable: float) -> None:
        """Give the windows that samples fill these labels; those they touch may have them too."""
        share, only = self.by_window(where), np.isin(np.arange(N_CLASSES), labels)
        self.allowed[share > 0] |= only
        self.allowed[share > 0.6] = only
        self.answers[share > 0] = np.nan
        self.answers[share > 0.6, 0] = readable

    def band(self, values: NDArray, low: float, high: float) -> NDArray:
        """Return one band of samples at the clip's rate."""
        sos = butter(2, [low, min(high, 0.45 * self.fs)], "band", fs=self.fs, output="sos")
        return sosfiltfilt(sos, values)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw evenly on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def stretch_of(array: NDArray, start: int, n: int, n_new: int) -> NDArray:
    """Return the values of `array[start : start + n]` that lie nearest to `n_new` new samples."""
    return array[start + np.arange(n_new) * n // n_new]
