"""Drawing waveforms of any length."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._validation import Array, Floats

_ENVELOPE_BINS = 3000


def envelope(samples: Array, fs: float, start: float, stop: float) -> tuple[Floats, Floats]:
    """Return times and values that look like the stretch: all of it, or each bin's extremes."""
    first, last = np.clip([np.floor(start * fs), np.ceil(stop * fs) + 1], 0, len(samples))
    stretch = samples[int(first) : int(last)]
    if len(stretch) <= 4 * _ENVELOPE_BINS:
        return (first + np.arange(len(stretch))) / fs, stretch.astype(np.float64)
    bins = np.linspace(0, len(stretch), _ENVELOPE_BINS, endpoint=False).astype(np.intp)
    extremes = np.column_stack([np.fmin.reduceat(stretch, bins), np.fmax.reduceat(stretch, bins)])
    return np.repeat((first + bins) / fs, 2), extremes.ravel().astype(np.float64)


def draw_traces(ax: Axes, channels: Array, fs: float, start: float, stop: float) -> list[Line2D]:
    """Draw channels below one another, and draw them again in more detail after a zoom."""
    curves = [envelope(channel, fs, start, stop) for channel in channels]
    gains, offsets = np.ones(len(channels)), np.zeros(len(channels))
    if len(channels) > 1:  # each fills a row, since their units may differ
        lows, highs = np.array([_finite_range(values) for _, values in curves]).T
        rows = -np.arange(len(channels))
        gains = 0.95 / np.where(highs > lows, highs - lows, 1)
        offsets = rows - gains * (lows + highs) / 2
        ax.set_yticks(rows, [f"ch{i}" for i in range(len(channels))])
    lines = [
        ax.plot(times, gain * values + offset, color="0.15", linewidth=0.6)[0]
        for (times, values), gain, offset in zip(curves, gains, offsets, strict=True)
    ]
    ax.set(xlim=(start, stop), xlabel="Time (s)")

    def redraw(changed: Axes) -> None:
        for line, channel, gain, offset in zip(lines, channels, gains, offsets, strict=True):
            times, values = envelope(channel, fs, *sorted(changed.get_xlim()))
            line.set_data(times, gain * values + offset)

    ax.callbacks.connect("xlim_changed", redraw)
    return lines


def _finite_range(values: Array) -> tuple[float, float]:
    """Return the least and the greatest finite value, or zeros if there is none."""
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
