"""A recording as consecutive spans: its windows, cut at the beats and at dropouts and flatlines."""

from typing import NamedTuple, Self

import numpy as np

from .._parallel import kernel
from .._validation import Array, Indices
from ..labels import CLASSES, Label, run_edges
from ..model import WINDOW_SECONDS, Finding, sample_at
from ._confidence import VENTRICULAR_FROM
from ._prediction import THRESHOLD, Prediction

# The states of a span, beside `DROPOUT` and `FLATLINE`.
VALID, NO_SINGLE_BEATS = -1, -2
_UNNAMED = -1
_DTYPES = np.intp, np.int32, np.int8, np.int8, np.float32, np.float32  # of the fields of `Spans`
# NumPy compares and indexes far more slowly with an enum.
_CLEAN, _FAILURE, _VENTRICULAR = map(int, (Label.CLEAN, Label.SENSOR_FAILURE, Finding.VENTRICULAR))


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
        failure = prediction.proba[:, _FAILURE].astype(np.float32)
        ventricular = prediction.findings[:, _VENTRICULAR].astype(np.float32)
        labels = prediction.proba.argmax(axis=1).astype(np.int8)
        by_window = sample_at(windows * WINDOW_SECONDS, fs), labels, failure, ventricular
        most = len(windows) + len(prediction.steps) + 2 * len(prediction.invalid) + 1
        columns: list[Array] = [np.empty(most, dtype) for dtype in _DTYPES]
        others = prediction.steps, prediction.confidence, prediction.invalid
        n, n_unnamed = _cut(*by_window, *others, end, *columns)
        spans = cls(columns[0][: n + 1], *(column[:n] for column in columns[1:]))
        if n_unnamed:
            (unnamed,) = (spans.label == _UNNAMED).nonzero()
            spans.label[unnamed] = spans.proba(prediction, unnamed).argmax(axis=1)
        return spans

    def proba(
        self, prediction: Prediction, spans: Indices | slice, threshold: float = THRESHOLD
    ) -> Array:
        """Return the probabilities of the classes in some spans.

        A span of low SQI is not clean: that probability goes to the likelier of motion and muscle.
        """
        proba = prediction.proba[self.window[spans]].astype(np.float32)
        proba /= proba.sum(axis=1, keepdims=True)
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


@kernel
def _cut(
    window_starts: Indices,
    labels: Array,
    failure: Array,
    ventricular: Array,
    steps: Indices,
    step_confidence: Array,
    invalid: Indices,
    end: int,
    edges: Indices,
    window: Array,
    state: Array,
    label: Array,
    quality: Array,
    confidence: Array,
) -> tuple[int, int]:
    """Fill the fields of `Spans`, and count the spans, and those that their window cannot name."""
    n = n_unnamed = w = k = run = 0
    edges[0] = window_starts[0]
    while edges[n] < end:
        stop, kind, sure = end, VALID, step_confidence[k]
        if w + 1 < len(window_starts):
            stop = min(stop, window_starts[w + 1])
        if k + 1 < len(steps):
            stop = min(stop, steps[k + 1])
        if run < len(invalid):
            is_inside = invalid[run, 0] <= edges[n]
            stop = min(stop, invalid[run, np.intp(is_inside)])
            kind = invalid[run, 2] if is_inside else kind
        sqi = min(sure, np.float32(1) - failure[w]) if kind < 0 else np.float32(0)
        # Disease is not noise: a ventricular rhythm is usable, whether or not it shows beats.
        if kind < 0 and ventricular[w] > VENTRICULAR_FROM:
            kind = NO_SINGLE_BEATS if sure < THRESHOLD else kind
            sqi += (np.float32(1) - sqi) * ventricular[w]
        is_unnamed = (kind >= 0) | (sqi < THRESHOLD) & (labels[w] == _CLEAN)
        window[n], state[n], label[n] = w, kind, _UNNAMED if is_unnamed else labels[w]
        quality[n], confidence[n], edges[n + 1] = sqi, sure, stop
        n, n_unnamed = n + 1, n_unnamed + is_unnamed
        w += w + 1 < len(window_starts) and window_starts[w + 1] == stop
        k += k + 1 < len(steps) and steps[k + 1] == stop
        run += run < len(invalid) and invalid[run, 1] == stop
    return n, n_unnamed
