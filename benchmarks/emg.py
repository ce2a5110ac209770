"""Gesture accuracy on the Myo armband set, and what denoising across channels does.

python benchmarks/emg.py DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import sets
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline, make_pipeline

import biosig_noise as bn

FS = 200
MODELS = {
    "LDA (the default)": bn.make_emg_pipeline(FS),
    "k-NN": bn.make_emg_pipeline(FS, "knn"),
    "SVM": bn.make_emg_pipeline(FS, "svm"),
    **{
        f"LDA after ChannelPCADenoiser({k})": make_pipeline(
            bn.ChannelPCADenoiser(k), bn.make_emg_pipeline(FS)
        )
        for k in (0.95, 5, 3)
    },
}


def accuracy(model: Pipeline, rounds: NDArray, gestures: NDArray) -> float:
    """Fit on a subject's first round, and score on the later ones, in windows of 260 ms."""
    first, *later = (bn.WindowSegmenter(FS, 0.26, 0.065).transform(trials) for trials in rounds)
    y = gestures.repeat(len(first) // len(gestures))
    model.fit(first, y)
    return np.mean([model.score(windows, y) for windows in later])


def snr_gain(snr_db: float, seed: int) -> float:
    """Return the gain in dB from keeping three components of three sources in eight channels."""
    noisy, clean = bn.datasets.simulate_emg(20, 1000, snr_db=snr_db, random_state=seed)
    (rebuilt,) = bn.ChannelPCADenoiser(3).fit_transform([noisy])
    return 20 * np.log10((noisy - clean).std() / (rebuilt - clean).std())


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    (path,) = sets.files(parser.parse_args().data, "myo_gestures.npz")
    with np.load(path) as data:
        subjects, gestures = data["signal"], data["gesture"]
    for name, model in MODELS.items():
        scores = Parallel(-1)(delayed(accuracy)(model, rounds, gestures) for rounds in subjects)
        print(f"{name}: accuracy {np.mean(scores):.4f}")
    for snr_db in 0, 6, 12:
        gain = np.mean([snr_gain(snr_db, seed) for seed in range(10)])
        print(f"Simulated, from {snr_db} dB: a gain of {gain:.1f} dB")


if __name__ == "__main__":
    main()
