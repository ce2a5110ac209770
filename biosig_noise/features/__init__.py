"""Transformers that measure each window."""

from ._spectral import SpectralFeatures
from ._time import TimeFeatures

__all__ = ["SpectralFeatures", "TimeFeatures"]
