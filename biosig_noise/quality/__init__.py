"""Judging a recording with no labels at all."""

from ._assess import assess
from ._detector import NoiseDetector
from ._report import QualityReport

__all__ = ["NoiseDetector", "QualityReport", "assess"]
