"""A CSV file of ten million rows, against pandas.read_csv.

python benchmarks/reading.py
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from speed import time_ratio

import biosig_noise as bn

ROWS = 10_000_000
BLOCK = 100_000


def write_table(path: Path, fs: int, lost: slice) -> None:
    """Write a table of time, ECG, PPG and label, with times rounded to milliseconds."""
    ecg, ppg = np.random.default_rng(0).normal(size=(2, BLOCK))
    rest = [f"{a:.4f},{b:.4f},0\n" for a, b in zip(ecg, ppg, strict=True)]
    with path.open("w") as file:
        file.write("time,ECG,PPG,label\n")
        for first in range(0, ROWS, BLOCK):
            lines = [f"{row / fs:.3f},{cells}" for row, cells in enumerate(rest, first)]
            del lines[lost]
            file.writelines(lines)


def main() -> None:
    """Print how many times as long as pandas.read_csv it takes to read a channel."""
    cases = {"exact times": (250, slice(0)), "rounded times with gaps": (360, slice(500, 600))}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        for name, (fs, lost) in cases.items():
            write_table(path, fs, lost)
            ours = partial(bn.read_recording, path, "ECG")
            ratio = time_ratio(ours, partial(pd.read_csv, path), pairs=3)
            print(f"{name}: {ratio:.2f} times pandas.read_csv; {ours()}")


if __name__ == "__main__":
    main()
