"""Cutting recordings into windows and blocks."""

from ._grid import WindowGrid as WindowGrid
from ._recordings import CutRecordings as CutRecordings
from ._segmenter import WindowSegmenter
from ._split import split_recording
from ._table import windows_from_table
from ._transformer import ArrayTransformer as ArrayTransformer
from ._windows import disagreement as disagreement
from ._windows import windows_for as windows_for

__all__ = ["WindowSegmenter", "split_recording", "windows_from_table"]
