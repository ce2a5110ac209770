"""A report as a console, a notebook and a plot show it."""

import math
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from ..io import Signal
from ..labels import CLASSES, Grade
from ..report import totals_by_class
from ._export import quality_curve
from ._tables import summary_entries
from ._verdicts import Verdicts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..plotting import Display, LabelledTrace


def headline(signal: Signal, verdicts: Verdicts) -> str:
    """Say in one line what was assessed, and how good it is."""
    summary = summary_entries(verdicts, signal.fs)
    parts = [
        f"{signal.modality.upper()} {signal.channel}".strip(),
        f"{summary['duration_s']:,.1f} s at {signal.fs:g} Hz",
        f"{summary['usable_share']:.1%} usable",
        f"{summary['readable_share']:.1%} readable",
    ]
    if not math.isnan(summary["snr"]):
        parts.append(f"SNR {summary['snr']:.0f} dB")
    if "corrected_s" in summary:
        parts.append(f"{summary['corrected_s']:,.1f} s corrected")
    return ", ".join(parts)


def seconds_by_class(verdicts: Verdicts, fs: float) -> pd.DataFrame:
    """Return how long each class has each grade."""
    totals = totals_by_class(verdicts.label, verdicts.grade, verdicts.lengths)
    names, columns = [label.text for label in CLASSES], [f"{grade.text} (s)" for grade in Grade]
    return pd.DataFrame(totals / fs, names, columns).round(1)


def notebook_html(title: str, by_class: pd.DataFrame, intervals: pd.DataFrame) -> str:
    """Return the headline, the time by class, and the longest unusable intervals."""
    unusable = intervals.loc[~intervals["usable"], ["start", "end", "name", "snr", "reason"]]
    longest = (unusable["end"] - unusable["start"]).nlargest(8).index.sort_values()
    page = f"<p><b>QualityReport</b>: {escape(title)}</p>{by_class.to_html()}"
    if len(longest):
        page += f"<p>The longest {len(longest)} of {len(unusable)} unusable intervals:</p>"
        page += unusable.loc[longest].to_html(index=False, float_format="{:.1f}".format)
    return page


def labelled_trace(name: str, signal: Signal, verdicts: Verdicts) -> "LabelledTrace":
    """Return a channel as a plot takes it."""
    name = f"{name} ({signal.unit})" if signal.unit else name
    return name, signal.samples, verdicts.edges, verdicts.label


def plot_verdicts(
    traces: list["LabelledTrace"],
    verdicts: Verdicts,
    signal: Signal,
    start: float,
    stop: float | None,
    ax: "Axes | None",
) -> "Display":
    """Draw some channels under these verdicts."""
    from ..plotting import plot_quality

    curve = quality_curve(verdicts, signal.modality)
    return plot_quality(traces, curve, signal.fs, signal.start_time, start, stop, ax)
