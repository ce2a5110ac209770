"""Find and name the noise in ECG and PPG recordings, in scikit-learn pipelines.

Plots are in `biosig_noise.plotting`, which loads matplotlib at its first use.
"""

from importlib import import_module
from types import ModuleType

from . import datasets
from ._version import __version__ as __version__
from .batch import assess_files, hrv_files
from .beats import (
    BeatClassifier,
    BeatClusterer,
    BeatReview,
    BeatSegmenter,
    ClassMeanClassifier,
    Success,
    UpsampledClassifier,
    beat_classes,
    beat_features,
    classify_beats,
    cluster_beats,
    detect_beats,
    load_beat_classifier,
    review_beats,
    success_score,
)
from .cluster import NoiseClusterer
from .compose import (
    WindowedModel,
    clean_mask,
    compare_clusterings,
    make_noise_pipeline,
    silhouette_scorer,
)
from .emg import ChannelPCADenoiser, make_emg_pipeline
from .features import LearnedFeatures, QualityFeatures, SpectralFeatures, TimeFeatures
from .hrv import HRVFeatures, hrv_from_peaks, hrv_table, rr_intervals
from .io import (
    Recording,
    StoredSignal,
    describe_channels,
    find_recordings,
    guess_modality,
    list_channels,
    open_recording,
    read_acceleration,
    read_beat_annotations,
    read_beat_table,
    read_labels,
    read_quality_annotations,
    read_recording,
)
from .labels import Label, NIRSArtifact
from .metrics import Evaluation, evaluate, evaluate_labels, label_scorer
from .nirs import NIRSArtifactClassifier, NIRSFeatures, make_nirs_pipeline
from .quality import (
    MultichannelReport,
    NoiseDetector,
    QualityReport,
    QualityStream,
    assess,
    denoise,
    usable_windows,
)
from .windows import WindowSegmenter, split_recording, windows_from_table

__all__ = [
    "BeatClassifier",
    "BeatClusterer",
    "BeatReview",
    "BeatSegmenter",
    "ChannelPCADenoiser",
    "ClassMeanClassifier",
    "Evaluation",
    "HRVFeatures",
    "Label",
    "LearnedFeatures",
    "MultichannelReport",
    "NIRSArtifact",
    "NIRSArtifactClassifier",
    "NIRSFeatures",
    "NoiseClusterer",
    "NoiseDetector",
    "QualityFeatures",
    "QualityReport",
    "QualityStream",
    "Recording",
    "SpectralFeatures",
    "StoredSignal",
    "Success",
    "TimeFeatures",
    "UpsampledClassifier",
    "WindowSegmenter",
    "WindowedModel",
    "assess",
    "assess_files",
    "beat_classes",
    "beat_features",
    "classify_beats",
    "clean_mask",
    "cluster_beats",
    "compare_clusterings",
    "datasets",
    "denoise",
    "describe_channels",
    "detect_beats",
    "evaluate",
    "evaluate_labels",
    "find_recordings",
    "guess_modality",
    "hrv_files",
    "hrv_from_peaks",
    "hrv_table",
    "label_scorer",
    "list_channels",
    "load_beat_classifier",
    "make_emg_pipeline",
    "make_nirs_pipeline",
    "make_noise_pipeline",
    "open_recording",
    "read_acceleration",
    "read_beat_annotations",
    "read_beat_table",
    "read_labels",
    "read_quality_annotations",
    "read_recording",
    "review_beats",
    "rr_intervals",
    "silhouette_scorer",
    "split_recording",
    "success_score",
    "usable_windows",
    "windows_from_table",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plotting":
        return import_module(".plotting", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
