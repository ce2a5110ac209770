"""Pipelines, and the wrappers that take them from windows back to samples."""

from ._compare import compare_clusterings
from ._mask import clean_mask
from ._pipeline import make_noise_pipeline
from ._silhouette import silhouette_scorer
from ._windowed import WindowedModel
from ._windowed import as_windowed as as_windowed
from ._windowed import features_of as features_of
from ._windowed import segmenter_of as segmenter_of

__all__ = [
    "WindowedModel",
    "clean_mask",
    "compare_clusterings",
    "make_noise_pipeline",
    "silhouette_scorer",
]
