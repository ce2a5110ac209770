"""Sample entropy of 1,000 rows of 1,340 samples against antropy, both on one thread.

python benchmarks/entropy.py
"""

import antropy
import numpy as np
from numpy.typing import NDArray
from speed import time_ratio

import biosig_noise as bn

SHAPE = (1000, 1340)


def with_antropy(rows: NDArray) -> NDArray:
    """Return antropy's sample entropy of each row."""
    return np.array([antropy.sample_entropy(row) for row in rows])


def with_kernel(rows: NDArray) -> NDArray:
    """Return the same as a pipeline computes it."""
    return bn.TimeFeatures(["sample_entropy"], n_jobs=1).fit_transform(rows)[:, 0]


def main() -> None:
    """Print the error and the ratio. The more samples are alike, the more pairs are compared."""
    noise = np.random.default_rng(0).normal(size=SHAPE)
    ecg = bn.datasets.simulate_ecg(noise.size / 360, 360, random_state=0).reshape(SHAPE)
    for name, rows in ("White noise", noise), ("Random walk", noise.cumsum(axis=1)), ("ECG", ecg):
        error = np.abs(with_kernel(rows) - with_antropy(rows)).max()
        faster = time_ratio(lambda x=rows: with_antropy(x), lambda x=rows: with_kernel(x), pairs=3)
        print(f"{name}: largest difference {error:.1e}, {faster:.1f} times faster than antropy")


if __name__ == "__main__":
    main()
