"""Whole jobs, from files to results: what the command runs."""

from ._assess import FORMATS as FORMATS
from ._assess import assess_files
from ._beats import review_beats_file
from ._cluster import cluster_file
from ._demo import run_demo
from ._hrv import hrv_files
from ._inputs import LOGGER as LOGGER
from ._inputs import as_options as as_options
from ._inputs import describe_files
from ._inputs import one_line as one_line
from ._names import HRV_TABLE as HRV_TABLE
from ._names import INDEX as INDEX

__all__ = [
    "assess_files",
    "cluster_file",
    "describe_files",
    "hrv_files",
    "review_beats_file",
    "run_demo",
]
