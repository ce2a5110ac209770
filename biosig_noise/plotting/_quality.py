"""A signal under its grades, its signal-to-noise ratio and its quality."""

from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import BboxTransformTo, ScaledTranslation, blended_transform_factory

from .._validation import Array, Indices
from ..io import Samples
from ..labels import Grade, Label, run_edges
from ..report import QualityCurve
from ._display import Display, add_clock, axes_or_new, legend_beside, plain_text
from ._signal import draw_shaded
from ._style import class_styles
from ._trace import finite_range

#: A channel's name and samples, and the labels that hold from each edge to the next.
LabelledTrace = tuple[str, Samples, Indices, Array]

_CORRECTED_COLOR = "#6f2dbd"  # as on the pages
# Greys, since the colours belong to the labels.
_GRADE_COLORS = {Grade.READABLE: "0.65", Grade.BEATS_ONLY: "0.45", Grade.UNUSABLE: "0.15"}
_PANELS_INCHES, _GAP_SHARE = 2.1, 0.2  # of all three panels, and of each one's room
_MOST_PANELS_SHARE = 0.6  # of the height of axes that are given
_SNR_MARGIN = 10  # dB that the axis shows at least, on either side of the readable limit


def plot_quality(
    traces: list[LabelledTrace],
    curve: QualityCurve,
    fs: float,
    start_time: datetime | None,
    start: float,
    stop: float | None,
    ax: Axes | None,
) -> Display:
    """Draw one or more shaded signals below one another, and the verdicts above them."""
    signals_inches = 3.0 if len(traces) == 1 else 1.8 + 0.7 * len(traces)
    ax = axes_or_new(ax, (11, signals_inches + _PANELS_INCHES))
    artists = _draw_signals(ax, traces, fs, start, stop)
    add_clock(ax, start_time)

    grade_ax, snr_ax, quality_ax = _panels_above(ax, ["", "SNR (dB)", "Quality"])
    times = curve.edges / fs
    artists["quality"] = _draw_steps(quality_ax, times, curve.quality, curve.threshold, "usable")
    quality_ax.set(ylim=(-0.05, 1.05), yticks=[0, 1])

    artists["snr"] = _draw_steps(snr_ax, times, curve.snr, curve.readable_snr, "readable", " dB")
    around_limit = curve.readable_snr - _SNR_MARGIN, curve.readable_snr + _SNR_MARGIN
    low, high = finite_range(np.append(curve.snr, around_limit))
    snr_ax.set(ylim=(low - 2, high + 2))
    snr_ax.locator_params("y", nbins=3, steps=[1, 2, 5, 10])
    return Display(ax, artists | _draw_grades(grade_ax, times, curve))


def _draw_signals(
    ax: Axes, traces: list[LabelledTrace], fs: float, start: float, stop: float | None
) -> dict[str, Any]:
    """Draw each channel in a row of its own, with one legend of the labels for all."""
    count, styles = len(traces), class_styles(Label)
    artists: dict[str, Any] = {}
    lines: list[Any] = []
    shown: set[str] = set()
    for row, (name, signal, borders, labels) in enumerate(traces):
        place = 0, 1 - (row + 1) / count, 1, 1 / count
        own, runs = ax if count == 1 else ax.inset_axes(place, sharex=ax), run_edges(labels)
        drawn = draw_shaded(signal, borders[runs], labels[runs[:-1]], styles, fs, start, stop, own)
        own.set_ylabel(plain_text(name))
        artists, lines = artists | drawn.artists_, lines + drawn.artists_["signal"]
        if own is not ax and (legend := own.get_legend()):
            shown.update(text.get_text() for text in legend.get_texts())
            legend.remove()
            own.set(yticks=[], xlabel="")
            own.yaxis.label.set(rotation=0, ha="right", va="center")
            own.tick_params(bottom=False, labelbottom=False)
            own.spines[["top", "right"]].set_visible(False)
    if count > 1:
        ax.set(yticks=[], xlabel="Time (s)")
        legend_beside(ax, {x.name: artists[x.name] for x in styles.values() if x.name in shown})
    return artists | {"signal": lines}


def _panels_above(ax: Axes, names: list[str]) -> list[Axes]:
    """Add low panels on the time axis of `ax`, from the top down."""
    figure, cell = ax.figure, ax.get_subplotspec()
    ax_inches = ax.bbox.height / figure.dpi
    inches = min(_PANELS_INCHES, _MOST_PANELS_SHARE * ax_inches)
    if cell is not None and not figure.get_constrained_layout():  # which makes room by itself
        parts = cell.subgridspec(2, 1, hspace=0, height_ratios=[inches, ax_inches - inches])
        ax.set_subplotspec(parts[1])
    # Heights count inches from the top of `ax`, so that they stay when a layout resizes it.
    above = figure.dpi_scale_trans + ScaledTranslation(0, 1, BboxTransformTo(ax.bbox))
    transform, step = blended_transform_factory(ax.transAxes, above), inches / len(names)
    panels = []
    for row, name in enumerate(names, 1):
        place = 0, inches - (row - _GAP_SHARE) * step, 1, (1 - _GAP_SHARE) * step
        panel = ax.inset_axes(place, transform=transform, sharex=ax)
        panel.set_ylabel(name, rotation=0, ha="right", va="center")
        panel.tick_params(bottom=False, labelbottom=False, labelsize="small")
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panels.append(panel)
    return panels


def _draw_steps(
    ax: Axes, times: Array, values: Array, limit: float, meaning: str, unit: str = ""
) -> Line2D:
    """Draw a measure, and a dotted line at the limit from which the signal is called `meaning`."""
    steps = np.append(values, values[-1])
    (line,) = ax.plot(times, steps, drawstyle="steps-post", color="0.15", linewidth=0.7)
    ax.axhline(limit, color="0.4", linewidth=0.8, linestyle=":")
    words, beside = f"{meaning} from {limit:g}{unit}", ax.get_yaxis_transform()
    ax.text(1.01, limit, words, transform=beside, va="center", color="0.3", fontsize="small")
    return line


def _draw_grades(ax: Axes, times: Array, curve: QualityCurve) -> dict[str, Any]:
    """Give each grade a named row, so that it needs neither a colour nor a legend."""
    rows = {grade.text: (curve.grade == grade, color) for grade, color in _GRADE_COLORS.items()}
    if curve.is_corrected.any():
        rows["corrected"] = curve.is_corrected, _CORRECTED_COLOR
    bars = {
        # The outline keeps a short stretch visible in a long recording.
        name: ax.broken_barh(_runs(holds, times), (row - 0.4, 0.8), color=color, linewidth=0.3)
        for row, (name, (holds, color)) in enumerate(rows.items())
    }
    ax.set_yticks(range(len(rows)), list(rows))
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.tick_params(left=False)
    ax.grid(axis="y", color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    return bars


def _runs(values: Array, times: Array) -> list[tuple[float, float]]:
    """Return the start and the length of each run of True."""
    runs = run_edges(values)
    return np.column_stack([times[runs[:-1]], np.diff(times[runs])])[values[runs[:-1]]].tolist()
