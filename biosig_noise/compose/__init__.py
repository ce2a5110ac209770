"""Pipelines, and the wrappers that take them from windows back to samples."""

from ._compare import compare_clusterings
from ._mask import clean_mask
from ._pipeline import make_noise_pipeline
from ._windowed import WindowedModel

__all__ = ["WindowedModel", "clean_mask", "compare_clusterings", "make_noise_pipeline"]
