"""
Denoise EMG, and compare k-NN with an SVM
=========================================

Both parts use simulated signals on eight electrodes.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.metrics import ConfusionMatrixDisplay, PrecisionRecallDisplay
from sklearn.model_selection import GroupKFold, cross_val_predict

import biosig_noise as bn

# %%
# Three muscles fill three of the eight components, so the other five hold only noise.
noisy, clean = bn.datasets.simulate_emg(10, 1000, snr_db=3, random_state=0)
denoiser = bn.ChannelPCADenoiser(3)
(rebuilt,) = denoiser.fit_transform([noisy])
print(f"SNR gain: {20 * np.log10((noisy - clean).std() / (rebuilt - clean).std()):.1f} dB")

figure, (left, right) = plt.subplots(
    1, 2, figsize=(12, 4), width_ratios=[1, 2], layout="constrained"
)
bn.plotting.plot_scree(denoiser, ax=left)
bn.plotting.plot_denoising(noisy, rebuilt, 1000, start=2, stop=2.4, ax=right)

# %%
# The windows of one trial resemble each other, so each trial stays within one fold.
windows, gestures, trials = bn.datasets.make_gestures(n_trials=60, random_state=3)
folds = {"groups": trials, "cv": GroupKFold(5)}
colors = ["#0072B2", "#E69F00", "#009E73", "#CC79A7"]  # one for each gesture, in every panel
figure, rows = plt.subplots(2, 3, figsize=(12, 7.5), layout="constrained")
for (boundary, confusion, curves), name in zip(rows, ["knn", "svm"], strict=True):
    model = bn.make_emg_pipeline(1000, name)
    predicted = cross_val_predict(model, windows, gestures, **folds)
    ConfusionMatrixDisplay.from_predictions(gestures, predicted, colorbar=False, ax=confusion)
    confusion.set_title(f"{name}: accuracy {np.mean(predicted == gestures):.2f} on unseen trials")

    method = "decision_function" if name == "svm" else "predict_proba"
    scores = cross_val_predict(model, windows, gestures, method=method, **folds)
    curves.set_prop_cycle(color=colors)
    for gesture, score in enumerate(scores.T):
        is_it = gestures == gesture
        PrecisionRecallDisplay.from_predictions(is_it, score, name=f"gesture {gesture}", ax=curves)
    curves.set(xlabel="Recall", ylabel="Precision")

    # A boundary can be drawn only in a plane, so this model keeps two components.
    flat = bn.make_emg_pipeline(1000, name, pca=2).fit(windows, gestures)
    points = flat[:-1].transform(windows)
    regions = DecisionBoundaryDisplay.from_estimator(
        flat[-1],
        points,
        response_method="predict",
        plot_method="pcolormesh",
        alpha=0.25,
        ax=boundary,
    ).surface_
    regions.set(cmap=ListedColormap(colors), clim=(-0.5, len(colors) - 0.5))
    boundary.scatter(*points.T, c=gestures, s=8, cmap=regions.cmap, norm=regions.norm)
    boundary.set(xlabel="PC 1", ylabel="PC 2", title=f"{name} on two components")
plt.show()
