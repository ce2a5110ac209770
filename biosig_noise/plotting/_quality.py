"""A signal under its quality."""

from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._validation import Array, Indices
from ..io import Samples
from ..labels import Label, run_edges
from ._display import Display, add_clock, axes_or_new, legend_beside, plain_text
from ._signal import draw_shaded
from ._style import class_styles

#: A channel's name and samples, and the labels that hold from each edge to the next.
LabelledTrace = tuple[str, Samples, Indices, Array]
#: Edges, from each to the next the quality, usability and correction, and the threshold.
QualityCurve = tuple[Indices, Array, Array, Array, float]

_CORRECTED_COLOR = "#6f2dbd"  # as on the pages


def plot_quality(
    traces: list[LabelledTrace],
    curve: QualityCurve,
    fs: float,
    start_time: datetime | None,
    start: float,
    stop: float | None,
    ax: Axes | None,
) -> Display:
    """Draw one or more shaded signals below one another, and the quality above them."""
    count, (edges, quality, is_usable, is_corrected, threshold) = len(traces), curve
    height = 3.8 if count == 1 else 2.6 + 0.7 * count
    ax, styles = axes_or_new(ax, (11, height)), class_styles(Label)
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
    add_clock(ax, start_time)

    above = ax.inset_axes((0, 1 + 0.19 / height, 1, 0.91 / height), sharex=ax)
    steps = np.append(quality, quality[-1])
    (line,) = above.plot(edges / fs, steps, drawstyle="steps-post", color="0.15", linewidth=0.7)
    unusable = above.broken_barh(
        _runs(~is_usable, edges / fs), (0, 1), facecolor="0.8", linewidth=0
    )
    bars = {"unusable": unusable}
    if is_corrected.any():
        corrected = _runs(is_corrected, edges / fs)
        bars["corrected"] = above.broken_barh(corrected, (0, 0.2), facecolor=_CORRECTED_COLOR)
    above.axhline(threshold, color="0.4", linewidth=0.6, linestyle=":")
    above.set(ylim=(-0.05, 1.05), yticks=[0, 1], ylabel="Quality")
    above.tick_params(bottom=False, labelbottom=False)
    above.spines[["top", "right", "bottom"]].set_visible(False)
    above.legend(bars.values(), bars, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return Display(ax, artists | {"signal": lines, "quality": line} | bars)


def _runs(values: Array, times: Array) -> list[tuple[float, float]]:
    """Return the start and the length of each run of True."""
    runs = run_edges(values)
    return np.column_stack([times[runs[:-1]], np.diff(times[runs])])[values[runs[:-1]]].tolist()
