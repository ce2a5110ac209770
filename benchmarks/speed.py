"""The nine basic features on a day of ECG, against SciPy and against one FFT.

python benchmarks/speed.py
"""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal, stats
from sklearn.pipeline import make_union

import biosig_noise as bn

FS = 360


def time_ratio(first: Callable[[], object], second: Callable[[], object], pairs: int = 5) -> float:
    """Return the median of first's time over second's, run in turn after a warm-up."""
    ratios = []
    for _ in range(pairs + 1):
        start = time.perf_counter()
        first()
        middle = time.perf_counter()
        second()
        ratios.append((middle - start) / (time.perf_counter() - middle))
    return float(np.median(ratios[1:]))


def with_scipy(windows: NDArray) -> NDArray:
    """Return the nine features by vectorised SciPy, in blocks that keep its copies small."""
    tables = []
    for block in np.array_split(windows, 100):
        frequency, density = signal.welch(block, FS, nperseg=block.shape[1])
        columns = [
            block.mean(axis=1),
            block.var(axis=1),
            np.median(block, axis=1),
            stats.skew(block, axis=1),
            stats.kurtosis(block, axis=1),
            np.diff(block < 0).mean(axis=1),
            np.square(block).sum(axis=1),
            density.sum(axis=1) * frequency[1],
            density[:, frequency > 30].sum(axis=1) * frequency[1],
        ]
        tables.append(np.column_stack(columns))
    return np.vstack(tables)


def with_kernels(windows: NDArray, n_jobs: int = -1) -> NDArray:
    """Return the nine features as a pipeline computes them."""
    parts = bn.TimeFeatures(n_jobs=n_jobs), bn.SpectralFeatures(FS, n_jobs=n_jobs)
    return make_union(*parts).fit_transform(windows)


def main() -> None:
    """Print the error and the ratios."""
    half_hour = bn.datasets.make_recording(fs=FS, duration=1800, random_state=0).signal
    windows = bn.WindowSegmenter(FS).transform(np.tile(half_hour, 48))
    # SciPy has no skewness for a flat window.
    windows = np.resize(windows[np.ptp(windows, axis=1) > 0], windows.shape)
    expected = with_scipy(windows)
    error = np.max(np.abs(with_kernels(windows) - expected) / np.abs(expected).max(axis=0))
    print(f"Largest error, relative to each feature's largest value: {error:.1e}")
    for name, n_jobs in ("One thread", 1), ("All threads", -1):

        def ours(n_jobs: int = n_jobs) -> NDArray:
            return with_kernels(windows, n_jobs)

        faster = time_ratio(lambda: with_scipy(windows), ours, pairs=3)
        ffts = time_ratio(ours, lambda n_jobs=n_jobs: fft.rfft(windows, workers=n_jobs))
        print(f"{name}: {faster:.1f} times faster than SciPy, {ffts:.2f} times one FFT")


if __name__ == "__main__":
    main()
