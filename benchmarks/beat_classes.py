"""F1 of each class of beat, always on patients that the classifier was not fitted on.

python benchmarks/beat_classes.py DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import sets
from fit_beat_model import VIEWS, fit, recorded_tables, simulated_tables
from numpy.typing import NDArray
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import biosig_noise as bn
from biosig_noise.beats.classes._features import FEATURES

N_FOLDS = 8
# De Chazal, O'Dwyer and Reilly's test patients. The other unpaced ones are their DS1.
DS2 = "100 103 105 111 113 117 121 123 200 202 210 212 213 214 219 221 222 228 231 232 233 234"


def scores(truth: NDArray, predicted: NDArray) -> dict[str, float]:
    """Return each class's F1."""
    return {name: f1_score(truth == name, predicted == name, zero_division=0) for name in "NSVFQ"}


def on_annotated_peaks(root: Path) -> dict[str, dict[str, float]]:
    """Score the classifiers at the cardiologists' marks, on the unpaced patients."""
    patients, fs = list(sets.patients(root)), sets.MITDB_FS
    X = pd.concat([bn.beat_features(p.signal, fs, p.beats) for p in patients]).fillna(0)
    y = np.concatenate([bn.beat_classes(p.symbols) for p in patients])
    names = np.repeat([p.name for p in patients], [len(p.beats) for p in patients])
    beats = bn.BeatSegmenter(fs).transform(
        [p.signal for p in patients], [p.beats for p in patients]
    )
    beats = np.nan_to_num(beats)

    def unseen(model: object, rows: NDArray) -> dict[str, float]:
        return scores(y, cross_val_predict(model, rows, y, groups=names, cv=GroupKFold(N_FOLDS)))

    neighbours = make_pipeline(StandardScaler(), bn.UpsampledClassifier(random_state=0))
    shuffled = KFold(N_FOLDS, shuffle=True, random_state=0)
    rows = {
        "BeatClassifier": unseen(bn.BeatClassifier(random_state=0), X),
        "class means of the beat matrix": unseen(bn.ClassMeanClassifier(), beats),
        "upsampled 5-NN of the beat matrix": unseen(neighbours, beats[:, ::2]),
        "the same, beats split at random (flatters)": scores(
            y, cross_val_predict(neighbours, beats[:, ::2], y, cv=shuffled)
        ),
    }
    if set(DS2.split()) <= set(names):
        is_test = np.isin(names, DS2.split())
        model = bn.BeatClassifier(random_state=0).fit(X[~is_test], y[~is_test])
        rows["BeatClassifier, DS1 to DS2"] = scores(y[is_test], model.predict(X[is_test]))
    return rows


def on_detected_peaks(root: Path) -> dict[str, dict[str, float]]:
    """Score the shipped model's recipe. Missed and false beats count against it."""
    table, simulated = recorded_tables(root), simulated_tables()
    predicted = np.empty(len(table), "U6")
    for train, test in GroupKFold(N_FOLDS).split(table, groups=table["patient"]):
        model = fit(table.iloc[train], simulated)
        predicted[test] = model.predict(table.iloc[test][list(FEATURES)])
    predicted[~table["is_detected"]] = "missed"
    truth, views = table["truth"].to_numpy(str), {view: table["view"] == view for view in VIEWS}
    return {f"classify_beats, {x}": scores(truth[own], predicted[own]) for x, own in views.items()}


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    root = parser.parse_args().data
    print(pd.DataFrame(on_annotated_peaks(root) | on_detected_peaks(root)).T.round(3).to_string())


if __name__ == "__main__":
    main()
