"""Refit the model behind `classify_beats`.

python benchmarks/fit_beat_model.py DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import sets
from numpy.typing import NDArray
from pairing import matches
from scipy.signal import resample_poly

import biosig_noise as bn
from biosig_noise.beats.classes._features import FEATURES
from biosig_noise.beats.classes._shipped import FITTED

SHIPPED = Path(__file__).resolve().parents[1] / "biosig_noise/beats/classes/models/beats.npz"
# The lead and the rate at which each patient is seen.
VIEWS = {"first lead": (0, 360), "first lead, 128 Hz": (0, 128), "second lead": (1, 360)}
N_SIMULATED = 40


def detected_table(signal: NDArray, fs: float, beats: NDArray, classes: NDArray) -> pd.DataFrame:
    """Return the features of the detected beats, each with its true class or "false".

    A beat that was missed has a row without features.
    """
    peaks = bn.detect_beats(signal, fs)
    is_found, is_true = matches(beats, peaks, fs)
    table = bn.beat_features(signal, fs, peaks).assign(truth="false", is_detected=True)
    table.loc[is_true, "truth"] = classes[is_found]
    return pd.concat([table, pd.DataFrame({"truth": classes[~is_found], "is_detected": False})])


def recorded_tables(root: Path) -> pd.DataFrame:
    """Return every view of every patient."""
    tables = []
    for view, (lead, fs) in VIEWS.items():
        for patient in sets.patients(root, paced=True, lead=lead):
            signal = resample_poly(patient.signal, fs, sets.MITDB_FS, padtype="line")
            beats, classes = patient.beats * fs / sets.MITDB_FS, bn.beat_classes(patient.symbols)
            table = detected_table(signal, fs, beats, classes)
            tables.append(table.assign(patient=patient.name, view=view))
    return pd.concat(tables, ignore_index=True)


def simulated_tables() -> pd.DataFrame:
    """Return normal beats in fibrillation and in noise, of which the database has few patients."""
    rng, fs, seconds, tables = np.random.default_rng(0), 250, 400, []
    for seed in range(N_SIMULATED):
        signal, beats = bn.datasets.simulate_ecg(
            seconds,
            fs,
            heart_rate=rng.uniform(55, 140),
            irregularity=rng.uniform(0.5, 1) * (seed % 4 > 0),
            random_state=seed,
            return_beats=True,
        )
        for kind, lowest in ("motion", 3), ("muscle", 6):
            noise = bn.datasets.simulate_noise(kind, seconds, fs, random_state=seed)
            signal = bn.datasets.add_noise(signal, noise, rng.uniform(lowest, 24), fs=fs)
        tables.append(detected_table(signal, fs, beats, np.full(len(beats), "N")))
    return pd.concat(tables, ignore_index=True)


def fit(*tables: pd.DataFrame) -> bn.BeatClassifier:
    """Fit the classifier on the true beats of some tables."""
    table = pd.concat(tables).query("truth != 'false'")
    model = bn.BeatClassifier(random_state=0)
    return model.fit(table[list(FEATURES)], table["truth"].to_numpy("U1"))


def main() -> None:
    """Fit on all patients, and save the arrays."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    model = fit(recorded_tables(parser.parse_args().data), simulated_tables())
    np.savez(SHIPPED, **{name: getattr(model, name) for name in FITTED})
    print(f"Saved {SHIPPED}")


if __name__ == "__main__":
    main()
