"""Transformers that measure each window."""

from ._quality import QualityFeatures
from ._spectral import SpectralFeatures
from ._time import TimeFeatures

__all__ = ["QualityFeatures", "SpectralFeatures", "TimeFeatures"]
