"""What a plot returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from ..io import time_after


@dataclass(frozen=True, repr=False)
class Display:
    """What a plot drew, to restyle or save.

    Attributes
    ----------
    ax_ : matplotlib.axes.Axes
        The axes.
    artists_ : dict of str to matplotlib.artist.Artist
        The lines, shades and markers, by the name of what they show.
    figure_ : matplotlib.figure.Figure
        The figure that holds the axes.
    """

    ax_: Axes
    artists_: dict[str, Any]

    @property
    def figure_(self) -> Any:
        """The figure that holds the axes."""
        return self.ax_.figure

    def __repr__(self) -> str:
        return f"<Display of {', '.join(self.artists_)}>"


def axes_or_new(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """Return `ax`, or the axes of a new figure of `size` inches."""
    if ax is None:
        _, ax = plt.subplots(figsize=size, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def add_clock(ax: Axes, start_time: datetime | None) -> None:
    """Write the clock time, if it is known, under each tick of an axis of seconds."""
    if start_time is None:
        return

    def label(seconds: float, _: Any) -> str:
        span, time = float(np.ptp(ax.get_xlim())), time_after(start_time, seconds)
        clock = f"{time:%H:%M:%S.%f}"[: 12 if span < 10 else 8]
        return f"{seconds:.10g}\n{clock}" + f"\n{time:%Y-%m-%d}" * (span > 43_200)

    ax.xaxis.set_major_formatter(label)
    ax.set_xlabel(f"Time (s) since {start_time.isoformat(' ', 'seconds')}, and clock time")


def legend_beside(ax: Axes, handles: dict[str, Any]) -> None:
    """Put a legend to the right, where it hides no data."""
    ax.legend(
        handles.values(),
        map(plain_text, handles),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        ncols=1 + len(handles) // 17,
    )


def plain_text(text: str) -> str:
    """Keep matplotlib from reading a user's words as a formula."""
    return text.replace("$", r"\$")
