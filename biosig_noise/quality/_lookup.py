"""Which report belongs to a signal, for the functions that take both."""

from typing import Any

import numpy as np

from .._parallel import BLOCK_VALUES
from ..io import Signal, as_signals, take
from ._assess import assess
from ._multichannel import report_on_all
from ._report import QualityReport


def report_of(
    x: Any,
    fs: float | None,
    modality: str | None,
    report: QualityReport | None,
    n_jobs: int | None,
    **options: Any,
) -> tuple[QualityReport, QualityReport]:
    """Return the report that holds the beats of `x`, and the one that says where they are usable.

    They differ only where `report` is of another lead, or of a filtered copy. `options` are those
    of `assess`.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if report is None:
        report = assess(x, fs, modality, n_jobs=n_jobs, **options)
        return report, report
    if options:
        raise ValueError(
            f"{next(iter(options))} cannot change a report that is already made. Pass it to "
            "assess, or leave report out."
        )
    signals = as_signals(x, fs, modality, report=report)
    channels = report._channel_reports()
    if len(signals) == len(channels) and all(map(_is_of, channels, signals)):
        return report, report
    found = [next((x for x in channels if _is_of(x, signal)), None) for signal in signals]
    if all(found):  # some of its channels, or all in another order
        report = report_on_all([channel for channel in found if channel])
        return report, report
    return assess(signals, threshold=report.threshold, n_jobs=n_jobs, **report._options), report


def _is_of(report: QualityReport, signal: Signal) -> bool:
    """Tell a signal from another lead, or from a filtered copy, without reading a file whole."""
    one, other = signal.samples, report.signal
    if one is other:
        return True
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        if one.__array_interface__ == other.__array_interface__:  # two views of the same samples
            return True
        step = length = BLOCK_VALUES
    else:
        step, length = len(one) // 16 + 1, 1000
    pairs = ([take(x, i, i + length) for x in (one, other)] for i in range(0, len(one), step))
    return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)
