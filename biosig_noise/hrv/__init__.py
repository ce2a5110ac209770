"""Heart rate variability: the RR intervals, which of them are normal, and their measures."""

from ._features import HRVFeatures
from ._from_peaks import hrv_from_peaks
from ._intervals import rr_intervals
from ._measures import MIN_COVERAGE as MIN_COVERAGE
from ._table import check_window as check_window
from ._table import hrv_table

__all__ = ["HRVFeatures", "hrv_from_peaks", "hrv_table", "rr_intervals"]
