"""The picture of a quality report."""

import numpy as np
from matplotlib.axes import Axes

from ..labels import Label
from ..quality import QualityReport
from ._display import Display, axes_or_new, plain_text
from ._signal import draw_shaded
from ._style import class_styles


def plot_report(
    report: QualityReport, start: float, stop: float | None, ax: Axes | None
) -> Display:
    """Draw the shaded signal on `ax`, and the quality on a strip above it."""
    ax = axes_or_new(ax, (11, 3.8))
    timeline = report._timeline
    firsts, edges = timeline.runs(timeline.label)
    styles = class_styles(Label)
    display = draw_shaded(
        report.signal, edges, timeline.label[firsts], styles, report.fs, start, stop, ax
    )
    name = report.channel or report.modality.upper()
    ax.set_ylabel(plain_text(f"{name} ({report.unit})" if report.unit else name))

    above = ax.inset_axes((0, 1.05, 1, 0.24), sharex=ax)
    quality, times = np.append(timeline.quality, timeline.quality[-1]), timeline.edges / report.fs
    (line,) = above.plot(times, quality, drawstyle="steps-post", color="0.15", linewidth=0.7)
    is_usable = timeline.is_usable(report.threshold)
    firsts, edges = timeline.runs(is_usable)
    spans = np.column_stack([edges[:-1], np.diff(edges)])[~is_usable[firsts]] / report.fs
    unusable = above.broken_barh(spans.tolist(), (0, 1), facecolor="0.8", linewidth=0)
    above.axhline(report.threshold, color="0.4", linewidth=0.6, linestyle=":")
    above.set(ylim=(-0.05, 1.05), yticks=[0, 1], ylabel="Quality")
    above.tick_params(bottom=False, labelbottom=False)
    above.spines[["top", "right", "bottom"]].set_visible(False)
    above.legend(
        [unusable], ["unusable"], loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
    )
    return Display(ax, display.artists_ | {"quality": line, "unusable": unusable})
