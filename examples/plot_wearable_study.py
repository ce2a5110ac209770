"""
A wearable study, from files to a table
=======================================

Each subject has an Empatica folder, with a wrist PPG and its accelerometer. One call gives the
heart rate and its variability for every minute of every subject, by the clock. The command does
the same: ``biosig-noise hrv study/ --window 60``.

The subjects are simulated. Each rests, runs for two minutes, and rests again.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import biosig_noise as bn


def write_subject(folder: Path, heart_rate: float, seed: int) -> None:
    """Write six minutes as an Empatica E4 does: the Unix time, the rate, and then the samples."""
    pulse = bn.datasets.simulate_ppg(360, 64, heart_rate=heart_rate, random_state=seed)
    seconds = np.arange(len(pulse)) / 64
    stride = np.sin(2 * np.pi * 2.6 * seconds) * (abs(seconds - 180) < 60)
    acceleration = 64 * (np.outer(stride[::2], [0.6, 0.2, 0.1]) + np.array([0, 0, 1]))
    start = 1_740_823_200 + 3600 * seed
    folder.mkdir()
    np.savetxt(folder / "BVP.csv", [start, 64, *(50 * pulse + 80 * stride)], "%.2f")
    np.savetxt(folder / "ACC.csv", [[start] * 3, [32] * 3, *acceleration], "%d", ",")


with tempfile.TemporaryDirectory() as study:
    for seed, heart_rate in enumerate([62, 74, 85]):
        write_subject(Path(study, f"s{seed + 1}"), heart_rate, seed)
    table = bn.hrv_files(study, window=60)

    ppg = bn.read_recording(f"{study}/s1/BVP.csv")
    intervals = bn.rr_intervals(ppg, acceleration=bn.read_acceleration(f"{study}/s1/BVP.csv"))

table["subject"] = [Path(file).parent.name for file in table["file"]]
print(table[["subject", "start_time", "coverage", "heart_rate", "rmssd"]].round(2).to_string())

figure, (left, right) = plt.subplots(
    1, 2, figsize=(12, 4), width_ratios=[2, 1], layout="constrained"
)
bn.plotting.plot_tachogram(intervals, ax=left)
bn.plotting.plot_poincare(intervals, ax=right)
plt.show()
