"""The ready-made pipeline for gestures and other classes of EMG."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._validation import Floats, check_choice, check_fs, refuse_gaps
from ..features import SpectralFeatures, TimeFeatures
from ..windows import WindowSegmenter

_SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler}


class LogAmplitudes(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """The log of amplitudes, in which a change of effort is a shift, and a dead channel finite."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Set the least amplitude to a hundredth of each column's usual one."""
        table = pd.DataFrame(validate_data(self, X, dtype=np.float64, ensure_all_finite=False))
        self.floor_ = table.where(table > 0).median().fillna(1).to_numpy() / 100
        return self

    def transform(self, X: Any) -> Floats:
        """Return the logs."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite=False)
        return np.log(np.maximum(X, self.floor_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def make_emg_pipeline(
    fs: float,
    classifier: Any = "lda",
    *,
    metric: str = "euclidean",
    kernel: str = "rbf",
    scaler: str = "standard",
    pca: int | float | None = None,
    window: float | None = None,
    step: float | None = None,
) -> Pipeline:
    """Build a stock pipeline that classifies windows of EMG, shaped ``(n, channels, time)``.

    For each channel it measures the logs of ``rms``, ``mav`` and ``waveform_length``; the
    ``slope_sign_changes`` and ``zcr``; and ``mean_frequency``, ``median_frequency`` and
    ``spectral_entropy``.

    Parameters
    ----------
    fs : float
        The sampling rate in Hz.
    classifier : {"lda", "knn", "svm"} or a classifier, default="lda"
        Linear discriminants with shrinkage, five nearest neighbours, or a support vector machine.
    metric, kernel : str, default="euclidean" and "rbf"
        Those of the neighbours and of the machine: any that scikit-learn has.
    scaler : {"standard", "minmax"}, default="standard"
        How the features are scaled.
    pca : int or float, optional
        Keep this many principal components of the features, or this share of their variance.
    window, step : float, optional
        With a `window`, the pipeline starts with a `WindowSegmenter` and takes recordings. Wrap
        it in `WindowedModel` for labels per sample and for gaps.

    Returns
    -------
    sklearn.pipeline.Pipeline
        Its steps are ``segmenter`` (if any), ``features``, ``complete``, ``scaler``, ``pca`` and
        ``classifier``, so a grid says ``classifier__C``.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> windows, y, trials = bn.datasets.make_gestures(random_state=0)
    >>> model = bn.make_emg_pipeline(fs=1000).fit(windows[trials < 20], y[trials < 20])
    >>> bool(model.score(windows[trials >= 20], y[trials >= 20]) > 0.8)
    True
    """
    fs = check_fs(fs)
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        known = {
            "lda": LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
            "knn": KNeighborsClassifier(metric=metric),
            "svm": SVC(kernel=kernel),
        }
        classifier = known[check_choice(classifier, "classifier", known)]
    if window is None and step is not None:
        raise ValueError("step needs a window. Pass both, in seconds, or neither.")
    spectral = ["mean_frequency", "median_frequency", "spectral_entropy"]
    features = [
        ("log", make_pipeline(TimeFeatures(["rms", "mav", "waveform_length"]), LogAmplitudes())),
        ("time", TimeFeatures(["slope_sign_changes", "zcr"], crossings="mean")),
        ("spectral", SpectralFeatures(fs, features=spectral)),
    ]
    return Pipeline(
        [
            *([] if window is None else [("segmenter", WindowSegmenter(fs, window, step))]),
            ("features", FeatureUnion(features)),
            ("complete", FunctionTransformer(refuse_gaps, feature_names_out="one-to-one")),
            ("scaler", _SCALERS[check_choice(scaler, "scaler", _SCALERS)]()),
            ("pca", "passthrough" if pca is None else PCA(pca, svd_solver="full")),
            ("classifier", clone(classifier)),
        ]
    )
