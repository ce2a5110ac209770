"""The page of one recording."""

from datetime import datetime
from typing import Any, Protocol

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from .._validation import Modality
from ..io import Samples, time_after
from ..labels import CLASSES
from ._colors import LABEL_COLORS
from ._intervals import MOST_INTERVALS, UnusableStretch, pack_intervals, worst_stretches
from ._packing import CHARACTERS_PER_VALUE, pack_trace
from ._render import pack_start, render
from ._summary import totals_by_class

_DATA_CHARACTERS = 9_500_000  # leaves room under 10 MB for the markup, styles and scripts
_WORST_STRETCHES = 12
_DETAIL_SAMPLES = 50_000
_CONTEXT_SECONDS = 10


class Assessed(Protocol):
    """The plain values and tables that the page shows."""

    signal: Samples
    fs: float
    modality: Modality
    channel: str
    unit: str
    threshold: float
    start_time: datetime | None

    @property
    def intervals(self) -> pd.DataFrame:
        """The ``start``, ``end``, ``label``, ``quality``, ``usable`` and ``reason`` of each."""

    def summary(self) -> pd.Series:
        """Return the `SUMMARY_ENTRIES`."""


def report_page(report: Assessed, *, title: str | None = None) -> str:
    """Return a quality report as one HTML page, which works offline and stays under 10 MB.

    :doc:`/command` describes it.

    Parameters
    ----------
    report : QualityReport
        What `assess` returned. A signal on disk is read a piece at a time.
    title : str, optional
        The heading, such as the file's name. By default, "ECG quality" or "PPG quality".

    Returns
    -------
    str
        The page, to be saved as UTF-8.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> from biosig_noise.report import report_page
    >>> ecg = bn.datasets.make_recording(random_state=0)
    >>> "<h1>Night 1</h1>" in report_page(bn.assess(ecg.signal, fs=ecg.fs), title="Night 1")
    True
    """
    intervals = report.intervals
    worst = worst_stretches(intervals, _WORST_STRETCHES)
    data = {
        "fs": float(report.fs),
        "unit": report.unit,
        "start": pack_start(report.start_time),
        "classes": [{"name": label.text, "color": LABEL_COLORS[label]} for label in CLASSES],
        "intervals": pack_intervals(intervals),
    }
    data |= _waveform(report, worst, _DATA_CHARACTERS - len(htmlsafe_json_dumps(data)))
    is_usable = intervals["usable"].to_numpy(dtype=np.intp)
    lengths = intervals["end"] - intervals["start"]
    return render(
        "recording.html",
        title=title or f"{report.modality.upper()} quality",
        report=report,
        summary=report.summary(),
        seconds=totals_by_class(intervals["label"], is_usable, lengths),
        worst=worst,
        worst_times=[time_after(report.start_time, stretch.start) for stretch in worst],
        unusable_count=np.count_nonzero(np.diff(is_usable, prepend=1) < 0),
        is_merged=len(intervals) > MOST_INTERVALS,
        data=data,
    )


def _waveform(report: Assessed, worst: list[UnusableStretch], characters: int) -> dict[str, Any]:
    """Pack the whole signal, and if that takes an envelope, the worst stretches as they are."""
    signal, fs, length = report.signal, report.fs, len(report.signal)
    room = int(characters / CHARACTERS_PER_VALUE)
    details = []
    if length > room:
        context = min(round(_CONTEXT_SECONDS * fs), _DETAIL_SAMPLES // 4)
        for stretch in worst:
            first = max(round(stretch.start * fs) - context, 0)
            end = min(round(stretch.end * fs) + context, first + _DETAIL_SAMPLES, length)
            details.append(pack_trace(signal, fs, first, end, _DETAIL_SAMPLES))
            room -= end - first
    return {"overview": pack_trace(signal, fs, 0, length, room), "details": details}
