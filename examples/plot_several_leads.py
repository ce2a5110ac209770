"""
Beats from several leads
========================

Each of three leads is spoiled for a while, and together they give every beat. As one is flat for
most of the time, the record is only partly usable.
"""

import matplotlib.pyplot as plt
import numpy as np

import biosig_noise as bn

fs = 250
ecg, truth = bn.datasets.simulate_ecg(60, fs, random_state=0, return_beats=True)
leads = {"I": 0.6 * ecg, "II": ecg.copy(), "V1": -0.8 * np.roll(ecg, 3)}
leads["I"][: 35 * fs] = 0
leads["II"][10 * fs : 28 * fs] = 0.4 * bn.datasets.simulate_noise("motion", 18, fs, random_state=1)
leads["V1"][32 * fs :] += 0.2 * bn.datasets.simulate_noise("muscle", 28, fs, random_state=2)

report = bn.assess([bn.Recording(samples, fs, name) for name, samples in leads.items()])
print(f"The record is {report.verdict}, with {len(report.peaks)} of {len(truth)} beats.")
columns = ["usable_share", "readable_share", "snr", "passes", "best_share"]
print(report.channel_summary()[columns].round(2))

report.plot()
plt.show()
