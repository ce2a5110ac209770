"""Calibration of `quality` as the probability that an RR interval is right."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_EDGES = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, np.inf]
_FEWEST_DRAWN = 30  # intervals in a bin


def curve(intervals: pd.DataFrame) -> pd.DataFrame:
    """Return the mean `quality`, the share `right` and the `count` in each bin of quality."""
    bins = intervals.groupby(pd.cut(intervals["quality"], _EDGES, right=False), observed=True)
    return bins[["quality", "right"]].mean().assign(count=bins.size())


def calibration_error(intervals: pd.DataFrame) -> float:
    """Return the curve's mean distance from the diagonal, over the intervals."""
    bins = curve(intervals)
    return np.average(abs(bins["right"] - bins["quality"]), weights=bins["count"])


def draw(by_modality: dict[str, pd.DataFrame], threshold: float, file: Path) -> None:
    """Draw each modality's curve over those of its sets, and under it the count in each bin."""
    figure = Figure(figsize=(9, 5.6), layout="constrained")
    grid = figure.subplots(2, len(by_modality), sharex=True, sharey="row", height_ratios=[4, 1])
    for (top, bottom), (modality, intervals) in zip(grid.T, by_modality.items(), strict=True):
        top.plot([0, 1], [0, 1], color="0.6", linestyle="--", linewidth=1)
        for name, own in intervals.groupby("set", sort=False):
            bins = curve(own).query(f"count >= {_FEWEST_DRAWN}")
            top.plot(bins["quality"], bins["right"], ".-", linewidth=1, alpha=0.6, label=name)
        bins = curve(intervals)
        top.plot(bins["quality"], bins["right"], "o-", color="black", linewidth=2, label="all")
        top.axvline(threshold, color="0.6", linestyle=":", label="usable from here")
        top.set_title(f"{modality.upper()}: calibration error {calibration_error(intervals):.3f}")
        top.legend(loc="lower right", fontsize="small", framealpha=1)
        bottom.bar(bins["quality"], bins["count"], 0.03, color="0.4", log=True)
        bottom.set_xlabel("Quality")
    grid[0, 0].set_ylabel("Share of intervals that are right")
    grid[1, 0].set(ylabel="Intervals", ylim=(10, None))
    figure.savefig(file, dpi=100)
