"""A recording as consecutive spans: its windows, cut where a dead run starts or stops."""

from typing import NamedTuple, Self

import numpy as np

from .._validation import Array, Indices
from ..labels import Label, run_edges
from ._judge import Judgement
from ._stretch import WINDOW_SECONDS, sample_at

LIVING, MISSING, HELD = -1, 0, 1


class Timeline(NamedTuple):
    """The spans' borders in samples, and a value for each span."""

    edges: Indices
    window: Indices
    state: Array
    label: Array
    quality: Array

    @classmethod
    def of(cls, judgement: Judgement, fs: float, end: int, first_window: int = 0) -> Self:
        """Lay the dead runs, which are exact to the sample, over the windows before `end`."""
        windows = first_window + np.arange(len(judgement.quality))
        window_starts = sample_at(windows * WINDOW_SECONDS, fs)
        # An empty run before all others gives every span one that starts no later.
        dead = np.vstack([[window_starts[0], window_starts[0], LIVING], judgement.dead])
        edges = np.unique(np.concatenate([window_starts, dead[:, :2].ravel(), [end]]))
        window = window_starts.searchsorted(edges[:-1], side="right") - 1
        run = dead[dead[:, 0].searchsorted(edges[:-1], side="right") - 1]
        state = np.where(edges[:-1] < run[:, 1], run[:, 2], LIVING).astype(np.int8)
        is_living = state == LIVING
        label = np.where(is_living, judgement.proba.argmax(axis=1)[window], Label.SENSOR_FAILURE)
        quality = judgement.quality[window] * is_living
        return cls(edges, window, state, label.astype(np.int8), quality)

    @property
    def lengths(self) -> Indices:
        """The samples in each span."""
        return np.diff(self.edges)

    def is_usable(self, threshold: float) -> Array:
        """Tell which spans are usable. A failed sensor is not, however low the threshold."""
        return (self.quality >= threshold) & (self.label != Label.SENSOR_FAILURE)

    def runs(self, values: Array) -> tuple[Indices, Indices]:
        """Return the first span of each run of equal values, and the runs' borders in samples."""
        spans = run_edges(values)
        return spans[:-1], self.edges[spans]

    def totals(self, values: Array, firsts: Indices) -> Array:
        """Add up the spans' values, sample by sample, over the groups that start at `firsts`."""
        return np.add.reduceat(values.T * self.lengths, firsts, axis=-1).T
