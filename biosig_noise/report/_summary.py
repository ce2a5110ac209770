"""The columns of a report's summary, and of a batch's table of them, and the time by class."""

import numpy as np

from .._validation import Array, Floats
from ..labels import CLASSES

CLASS_TIMES = [f"{label.name.lower()}_s" for label in CLASSES]
#: The entries of `QualityReport.summary`.
SUMMARY_ENTRIES = ["duration_s", "usable_share", "longest_usable_s", "mean_quality", *CLASS_TIMES]
SUMMARY_ENTRIES += ["readable_share", "snr"]

#: The columns that an earlier version's table may lack, besides some classes.
LATER_COLUMNS = ["threshold", "version", "model", "acceleration", "start_time", "verdict"]
LATER_COLUMNS += ["corrected_s"]
SUMMARY_COLUMNS = [
    "file",
    "channel",
    "modality",
    "fs",
    *SUMMARY_ENTRIES,
    "report",
    "error",
    *LATER_COLUMNS,
]
SUMMARY_NUMBERS = ["fs", *SUMMARY_ENTRIES, "threshold", "corrected_s"]
SUMMARY_TEXTS = [name for name in SUMMARY_COLUMNS if name not in SUMMARY_NUMBERS]


def totals_by_class(labels: Array, is_usable: Array, lengths: Array) -> Floats:
    """Add up lengths into a row for each class: what is unusable, and what is usable."""
    totals = np.bincount(2 * labels + is_usable, lengths, 2 * len(CLASSES))
    return totals.astype(np.float64).reshape(-1, 2)
