"""A recording as consecutive spans: its windows, cut at the beats and at dropouts and flatlines."""

from typing import NamedTuple, Self

import numpy as np

from .._validation import Array, Indices
from ..labels import CLASSES, Label, run_edges
from ..model import WINDOW_SECONDS, Finding, sample_at
from ._confidence import VENTRICULAR_FROM
from ._prediction import THRESHOLD, Prediction

# The states of a span, beside `DROPOUT` and `FLATLINE`.
VALID, NO_SINGLE_BEATS = -1, -2
_CLEAN = int(Label.CLEAN)  # NumPy compares far more slowly with an enum


class Spans(NamedTuple):
    """The spans' borders in samples, and a value for each span."""

    edges: Indices
    window: Array
    state: Array
    label: Array
    quality: Array
    confidence: Array  # of the RR interval, which a ventricular rhythm does not raise

    @classmethod
    def of(cls, prediction: Prediction, fs: float, end: int, first_window: int = 0) -> Self:
        """Cut the windows before `end` at the RR intervals, the dropouts and the flatlines."""
        windows = np.arange(first_window, first_window + len(prediction.proba))
        window_starts = sample_at(windows * WINDOW_SECONDS, fs)
        invalid = prediction.invalid
        edges = np.concatenate([window_starts, prediction.steps, invalid[:, :2].ravel(), [end]])
        edges.sort(kind="stable")
        starts = edges[:-1][edges[1:] > edges[:-1]]
        edges = np.concatenate([starts, edges[-1:]])
        window = (window_starts.searchsorted(starts, side="right") - 1).astype(np.int32)
        state = np.full(len(starts), VALID, np.int8)
        if len(invalid):
            run = invalid[:, 0].searchsorted(starts, side="right") - 1
            is_inside = (run >= 0) & (starts < invalid[run, 1])
            state[is_inside] = invalid[run[is_inside], 2]

        confidence = prediction.confidence[prediction.steps.searchsorted(starts, side="right") - 1]
        quality = np.minimum(confidence, 1 - prediction.proba[:, Label.SENSOR_FAILURE][window])
        # Disease is not noise: a ventricular rhythm is usable, whether or not it shows beats.
        ventricular = prediction.findings[:, Finding.VENTRICULAR][window]
        is_ventricular = (ventricular > VENTRICULAR_FROM) & (state == VALID)
        state[is_ventricular & (confidence < THRESHOLD)] = NO_SINGLE_BEATS
        quality += (1 - quality) * ventricular * is_ventricular
        quality *= state < 0

        label = prediction.proba.argmax(axis=1).astype(np.int8)[window]
        spans = cls(edges, window, state, label, quality, confidence)
        (others,) = ((quality < THRESHOLD) & (label == _CLEAN) | (state >= 0)).nonzero()
        if len(others):
            label[others] = spans.proba(prediction, others).argmax(axis=1)
        return spans

    def proba(
        self, prediction: Prediction, spans: Indices | slice, threshold: float = THRESHOLD
    ) -> Array:
        """Return the probabilities of the classes in some spans.

        A span of low SQI is not clean: that probability goes to the likelier of motion and muscle.
        """
        proba = prediction.proba[self.window[spans]]
        noises = proba[:, Label.MOTION : Label.MUSCLE + 1]
        keeps_label = (self.quality[spans] >= threshold) | (proba.argmax(axis=1) != Label.CLEAN)
        moved = np.where(keeps_label, 0, proba[:, Label.CLEAN])
        noises[np.arange(len(noises)), noises.argmax(axis=1)] += moved
        proba[:, Label.CLEAN] -= moved
        proba[self.state[spans] >= 0] = np.equal(CLASSES, Label.SENSOR_FAILURE)
        return proba

    @property
    def lengths(self) -> Indices:
        """The samples in each span."""
        return self.edges[1:] - self.edges[:-1]

    def is_usable(self, threshold: float) -> Array:
        """Tell which spans are usable. A failed sensor is not, however low the threshold."""
        return (self.quality >= threshold) & (self.label != Label.SENSOR_FAILURE)

    def worst_of_each_window(self) -> Indices:
        """Return each window's span of the lowest SQI, among its valid ones if it has any."""
        order = np.lexsort([self.quality + (self.state >= 0) * np.float32(2), self.window])
        return order[run_edges(self.window)[:-1]]

    def all_between(self, values: Array, first: Array, last: Array) -> Array:
        """Tell whether all spans from each of the samples `first` to each of `last` are True."""
        failures = np.concatenate([[0, 1], 1 + np.cumsum(~values), [2 + np.sum(~values)]])
        before, after = (self.edges.searchsorted(at, side="right") for at in (first, last))
        return failures[after + 1] == failures[before]

    def runs(self, values: Array) -> tuple[Indices, Indices]:
        """Return the first span of each run of equal values, and the runs' borders in samples."""
        spans = run_edges(values)
        return spans[:-1], self.edges[spans]

    def totals(self, values: Array, firsts: Indices) -> Array:
        """Add up the spans' values, sample by sample, over the groups that start at `firsts`."""
        return np.add.reduceat(values.T * self.lengths, firsts, axis=-1).T
