"""
Find artefacts in NIRS spectra
==============================

One spectrum shows light, but motion shows only in how the spectra change. The subjects are
simulated, and far easier than real ones.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import f1_score

import biosig_noise as bn

*known, new = (bn.datasets.make_spectra(random_state=seed) for seed in range(5))
spectra, labels = [x.spectra for x in known], [x.labels for x in known]

pipeline = bn.make_nirs_pipeline(new.wavelengths, random_state=0)
pipeline.fit(np.vstack(spectra), np.hstack(labels))
classifier = bn.NIRSArtifactClassifier(fs=new.fs, random_state=0).fit(spectra, labels)

figure, axes = plt.subplot_mosaic("AAB;CCD", figsize=(12, 7.5), layout="constrained")
bn.plotting.plot_spectra(new.spectra, new.labels, new.wavelengths, ax=axes["A"])
table = bn.NIRSFeatures(new.wavelengths).set_output(transform="pandas").fit_transform(new.spectra)
bn.plotting.plot_feature_distribution(table["area"], new.labels, ax=axes["B"])
bn.plotting.plot_feature_distribution(table["low_frequency_share"], new.labels, ax=axes["D"])

places = np.arange(len(bn.NIRSArtifact))
models = [("one spectrum at a time", pipeline, -0.2), ("with context", classifier, 0.2)]
for name, model, shift in models:
    scores = f1_score(new.labels, model.predict(new.spectra), average=None)
    axes["C"].bar(places + shift, scores, 0.4, label=name)
axes["C"].set_xticks(places, [x.text for x in bn.NIRSArtifact], rotation=30, ha="right")
axes["C"].set(ylabel="F1 on an unseen subject", ylim=(0, 1.15))
axes["C"].legend(ncols=2, frameon=False)
plt.show()
