"""
Label a record at a glance
==========================

Label half an hour of ECG by looking at a dozen windows::

    python examples/label_with_a_glance.py physionet:nstdb/119e06

The picture is saved as label_with_a_glance.png.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import biosig_noise as bn

record = bn.read_recording(sys.argv[1] if sys.argv[1:] else "nstdb/119e06", channel="MLII")
figure, (above, below) = plt.subplots(
    2, figsize=(11, 7), height_ratios=[3, 2], layout="constrained"
)

# 1. Cluster the windows. No labels are needed.
pipeline = bn.make_noise_pipeline(record.fs, n_clusters=4, random_state=0).fit(record.signal)

# 2. Look at the three most typical windows of each cluster.
bn.plotting.plot_typical_windows(pipeline, record.signal, ax=above)

# 3. Name the clusters. You would write what you saw: {0: bn.Label.CLEAN, 1: bn.Label.MOTION, ...}.
# This script cannot look, so it reads those dozen windows' labels from the record's description:
# electrode motion was added in minutes 5-7, 9-11 and so on.
minute = np.arange(len(record.signal)) / record.fs / 60
truth = np.where((minute >= 5) & ((minute - 5) % 4 < 2), bn.Label.MOTION, bn.Label.CLEAN)
window_truth = pipeline[0].window_labels(truth)
typical = pipeline[-1].typical_windows(pipeline[:-1].transform(record.signal), n=3)
names = {cluster: np.bincount(window_truth[rows]).argmax() for cluster, rows in typical.items()}
pipeline[-1].name_clusters(names)

# 4. Get the mask, with one value for each sample.
keep = bn.clean_mask(pipeline, record.signal)
bn.plotting.plot_predictions(pipeline, record.signal, ax=below)
figure.savefig("label_with_a_glance.png")

print("Names:", {cluster: bn.Label(name).text for cluster, name in names.items()})
print(f"Kept {keep[truth == bn.Label.CLEAN].mean():.1%} of the clean samples", end=" ")
print(f"and {keep[truth == bn.Label.MOTION].mean():.1%} of the noisy ones.")
