"""The ready-made pipeline."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from .._validation import check_choice, check_fs, check_modality
from ..cluster import NoiseClusterer
from ..features import SpectralFeatures, TimeFeatures
from ..windows import WindowSegmenter


def make_noise_pipeline(
    fs: float,
    modality: str = "ecg",
    features: str = "basic",
    n_clusters: int = 4,
    random_state: Any = None,
    *,
    window: float = 2.0,
    step: float | None = None,
    method: str = "kmeans",
) -> Pipeline:
    """Build a stock pipeline that cuts, measures, scales and clusters.

    Parameters
    ----------
    fs : float
        The sampling rate in Hz.
    modality : {"ecg", "ppg"}, default="ecg"
        The kind of signal.
    features : {"basic"}, default="basic"
        The defaults of `TimeFeatures` and `SpectralFeatures`: nine features.
    n_clusters, random_state, method
        As in `NoiseClusterer`.
    window, step
        As in `WindowSegmenter`.

    Returns
    -------
    sklearn.pipeline.Pipeline
        Its steps are named as by `make_pipeline`, so a grid says
        ``noiseclusterer__n_clusters``.

    Examples
    --------
    >>> from biosig_noise import datasets, make_noise_pipeline
    >>> ecg = datasets.make_recording(random_state=0)
    >>> make_noise_pipeline(ecg.fs, random_state=0).fit_predict(ecg.signal).shape
    (450,)
    """
    fs = check_fs(fs)
    check_modality(modality)
    check_choice(features, "features", ("basic",))
    return make_pipeline(
        WindowSegmenter(fs, window, step),
        make_union(TimeFeatures(), SpectralFeatures(fs)),
        StandardScaler(),
        NoiseClusterer(n_clusters, method, random_state),
    )
