"""Where windows lie in a recording, and how values pass between samples and windows."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._validation import Array, Indices, check_fs, check_seconds, layout_hint
from ..labels import decode_labels, encode_runs

# The limit on all windows is the larger of 8 GiB as float64 and a multiple of the input.
MAX_VALUES = 2**30
MAX_GROWTH = 8


@dataclass(frozen=True)
class WindowGrid:
    """Windows of `length` samples. Window i starts at the sample nearest to ``i * hop``.

    Each is cut with `margin` more samples of context on either side.
    """

    fs: float
    length: int
    hop: float
    margin: int = 0

    @classmethod
    def from_seconds(cls, fs: Any, window: Any, step: Any, context: Any) -> Self:
        """Check a segmenter's parameters, and turn them into samples."""
        fs = check_fs(fs)
        window = check_seconds(window, "window")
        step = window if step is None else check_seconds(step, "step")
        # Rounding makes 0.1 s at 360 Hz a whole 36 samples.
        length, hop = round(window * fs, 9), round(step * fs, 9)
        for name, seconds, samples in ("window", window, length), ("step", step, hop):
            if samples < 1:
                raise ValueError(
                    f"{name}={seconds:g} s is less than one sample at fs={fs:g} Hz. Choose at "
                    f"least {1 / fs:g} s, and check that fs is in Hz."
                )
        margin = round(check_seconds(context, "context", allow_zero=True) * fs)
        return cls(fs, round(length), hop, margin)

    @property
    def width(self) -> int:
        """The samples in a window with its context."""
        return self.length + 2 * self.margin

    def count(self, n_samples: int) -> int:
        """Return how many whole windows fit."""
        return max(0, math.ceil((n_samples - self.length + 0.5) / self.hop))

    def starts(self, n_samples: int) -> Indices:
        """Return the first sample of each whole window."""
        starts = np.floor(np.arange(self.count(n_samples)) * self.hop + 0.5).astype(np.intp)
        return np.minimum(starts, n_samples - self.length)

    def covering_starts(self, n_samples: int) -> Indices:
        """Return `starts`, and one more flush with the end if a remainder would be left out."""
        starts = self.starts(n_samples)
        has_remainder = starts[-1] + self.length < n_samples
        if has_remainder and self._is_gapless:
            return np.append(starts, n_samples - self.length)
        return starts

    @property
    def _is_gapless(self) -> bool:
        # At a fractional rate, rounding leaves a sample between some adjacent windows.
        return self.hop <= self.length + 0.5

    def check_fits(self, recordings: list[Array]) -> None:
        """Raise unless every recording holds a window, and all the windows fit in memory."""
        for index, recording in enumerate(recordings):
            if recording.shape[-1] < self.length:
                table_shape = (len(recordings), *recording.shape)
                raise ValueError(
                    f"Recording {index} is shorter than a window: {recording.shape[-1]} samples "
                    f"({recording.shape[-1] / self.fs:g} s), and a window is {self.length} "
                    f"({self.length / self.fs:g} s at {self.fs:g} Hz)."
                    + (
                        layout_hint(recording.shape)
                        or layout_hint(table_shape)
                        or " Leave it out or choose a shorter window (window is in seconds)."
                    )
                )
        n_windows = sum(self.count(recording.shape[-1]) for recording in recordings)
        n_values = n_windows * self.width * math.prod(recordings[0].shape[:-1])
        limit = max(MAX_VALUES, MAX_GROWTH * sum(recording.size for recording in recordings))
        if n_values > limit:
            step = self.hop / self.fs
            raise ValueError(
                f"step={step:g} s makes {n_windows:,} windows, which need "
                f"{n_values * 8 / 2**30:,.0f} GiB of memory. Choose a step of at least "
                f"{1.1 * step * n_values / limit:.2g} s, less context, or less signal at a time."
            )

    def majority(self, labels: Array, starts: Indices) -> Array:
        """Return each window's commonest label. A tie goes to the class that sorts last."""
        classes, run_codes, run_lengths = encode_runs(labels)
        edges = np.append(0, np.cumsum(run_lengths))
        winner, most = np.full(len(starts), -1), np.zeros(len(starts))
        for code in range(-1, len(classes)):
            so_far = np.append(0, np.cumsum(run_lengths * (run_codes == code)))
            before, after = np.interp([starts, starts + self.length], edges, so_far)
            votes = after - before
            winner[votes >= most] = code
            most = np.maximum(most, votes)
        return decode_labels(classes, winner)

    def spread(self, values: Array, starts: Indices, n_samples: int, fill: Any) -> Array:
        """Give each sample the value of the window with the nearest centre; `fill` if in none."""
        ends = starts + self.length
        if self._is_gapless:
            borders = (ends[:-1] + starts[1:]) // 2
            # The flush window at the end adds its remainder and displaces nothing.
            if len(starts) > self.count(n_samples):
                borders[-1] = ends[-2]
            return np.repeat(values, np.diff(borders, prepend=0, append=n_samples), axis=0)
        out = np.full((n_samples, *values.shape[1:]), fill, values.dtype)
        out[starts[:, None] + np.arange(self.length)] = values[:, None]
        return out


def split_like(rows: Array, parts: list[Indices]) -> list[Array]:
    """Split `rows` into pieces as long as `parts`."""
    return np.split(rows, np.cumsum([len(part) for part in parts[:-1]], dtype=np.intp))
