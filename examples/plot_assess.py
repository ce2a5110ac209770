"""
Assess a recording with no labels
=================================

``assess`` names the noise, gives the signal-to-noise ratio (SNR), and grades each stretch as
readable, beats only or unusable. Its labels can then name the clusters of a pipeline, which thereby
learns your own device.
"""

import matplotlib.pyplot as plt

import biosig_noise as bn

ecg = bn.datasets.make_recording(duration=300, random_state=1)
report = bn.assess(ecg.signal, fs=ecg.fs)
print(report)
print(report.intervals[["start", "end", "name", "grade", "snr", "reason"]].round(1).to_string())

readable = report.usable_stretches(grade=bn.Grade.READABLE)
print(f"The waves can be measured in {readable['duration'].sum():.0f} s of {report.duration:.0f}.")

model = bn.WindowedModel(bn.make_noise_pipeline(ecg.fs, n_clusters=6, random_state=0))
model.fit(ecg.signal, report.sample_labels)

figure, (above, below) = plt.subplots(
    2, figsize=(11, 7), sharex=True, height_ratios=[3, 2], layout="constrained"
)
report.plot(ax=above)
bn.plotting.plot_predictions(model, ecg.signal, ax=below)
below.set_title("Six clusters, named by those labels")
plt.show()
