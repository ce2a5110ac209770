"""Cutting recordings into windows and blocks."""

from ._segmenter import WindowSegmenter
from ._split import split_recording

__all__ = ["WindowSegmenter", "split_recording"]
