"""Classifying beats with the model that comes with the package."""

from copy import deepcopy
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from ..._validation import Array
from ...model import load_model, save_model
from ._classifier import BeatClassifier
from ._features import FEATURES, beat_features

_HEADER = {"format": 1, "features": FEATURES}
_FITTED = ("classes_", "knots_", "curves_", "intercept_")


def write_classifier(model: BeatClassifier, file: Any) -> None:
    """Write a model that was fitted on `beat_features` with a whole number as its seed."""
    save_model(file, {name: getattr(model, name) for name in _FITTED}, _HEADER, model.random_state)


def read_classifier(file: Any) -> BeatClassifier:
    """Read what `write_classifier` wrote, or raise if it was fitted on other features."""
    arrays, seed = load_model(file, _HEADER)
    model = BeatClassifier(seed)
    for name in _FITTED:
        setattr(model, name, arrays[name])
    model.feature_names_in_, model.n_features_in_ = np.array(FEATURES, object), len(FEATURES)
    return model


def load_beat_classifier() -> BeatClassifier:
    """Return the fitted model behind `classify_beats`, for its probabilities and explanations.

    Examples
    --------
    >>> from biosig_noise import load_beat_classifier
    >>> load_beat_classifier().classes_.tolist()
    ['F', 'N', 'Q', 'S', 'V']
    """
    return deepcopy(_shipped_classifier())


@cache
def _shipped_classifier() -> BeatClassifier:
    with (files(__package__) / "models" / "beats.npz").open("rb") as file:
        return read_classifier(file)


def classify_beats(signal: Any, fs: float | None = None, peaks: Any = None) -> Array:
    """Label each beat of an ECG as N, S, V, F or Q, with no training.

    The classes are normal, supraventricular ectopic, ventricular ectopic, fusion, and paced or
    unclassifiable. It is a research tool, not a medical device.

    Parameters
    ----------
    signal, fs, peaks
        As in `beat_features`.

    Returns
    -------
    ndarray of shape (n_beats,)
        One letter for each peak. It is Q for a beat that has no features.

    Notes
    -----
    It applies a `BeatClassifier` to `beat_features`. The model was fitted on 26 records of the
    MIT-BIH Arrhythmia Database, with the classes of `beat_classes`, and on simulated beats.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(120, 250, ectopic_share=0.2, random_state=0)
    >>> sorted(set(bn.classify_beats(ecg, 250).tolist()))
    ['N', 'V']
    """
    features = beat_features(signal, fs, peaks)
    return load_beat_classifier().predict(features) if len(features) else np.empty(0, "U1")
