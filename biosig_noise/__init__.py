"""Find and name the noise in ECG and PPG recordings, in scikit-learn pipelines.

Plots are in `biosig_noise.plotting`, which loads matplotlib at its first use.
"""

from importlib import import_module
from types import ModuleType

from . import datasets
from .cluster import NoiseClusterer
from .compose import WindowedModel, clean_mask, compare_clusterings, make_noise_pipeline
from .features import QualityFeatures, SpectralFeatures, TimeFeatures
from .io import Recording, list_channels, read_recording
from .labels import Label
from .metrics import Evaluation, evaluate, evaluate_labels, label_scorer
from .quality import NoiseDetector, QualityReport, assess
from .windows import WindowSegmenter, split_recording

__version__ = "0.1.0"

__all__ = [
    "Evaluation",
    "Label",
    "NoiseClusterer",
    "NoiseDetector",
    "QualityFeatures",
    "QualityReport",
    "Recording",
    "SpectralFeatures",
    "TimeFeatures",
    "WindowSegmenter",
    "WindowedModel",
    "assess",
    "clean_mask",
    "compare_clusterings",
    "datasets",
    "evaluate",
    "evaluate_labels",
    "label_scorer",
    "list_channels",
    "make_noise_pipeline",
    "read_recording",
    "split_recording",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plotting":
        return import_module(".plotting", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
