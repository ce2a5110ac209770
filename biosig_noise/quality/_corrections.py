"""A user's marks, laid over the model's verdicts."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .._validation import Array, Indices
from ..io import UNCHANGED, Correction
from ..labels import Label, run_edges
from ..preprocessing import DROPOUT
from ._spans import Spans


class Marks(NamedTuple):
    """Borders in samples, and what the user said of each stretch between them, or `UNCHANGED`."""

    edges: Indices
    usable: Array
    label: Array

    @classmethod
    def none(cls, n_samples: int) -> Self:
        """Return the marks of a signal that nobody has corrected."""
        blank = np.full(1, UNCHANGED, np.int8)
        return cls(np.array([0, n_samples]), blank, blank)

    @property
    def is_marked(self) -> Array:
        """Whether the user said anything of each stretch."""
        return (self.usable != UNCHANGED) | (self.label != UNCHANGED)

    def labels_over(self, labels: Array) -> Array:
        """Return the user's label of each stretch, or else the one given."""
        return np.where(self.label == UNCHANGED, labels, self.label)

    def on(self, edges: Indices) -> Self:
        """Return the same marks between borders that include their own."""
        rows = self.edges.searchsorted(edges[:-1], side="right") - 1
        return type(self)(edges, self.usable[rows], self.label[rows])

    def merged(self) -> Self:
        """Return the same marks with as few borders as they need."""
        runs = run_edges(8 * self.usable + self.label)
        return type(self)(self.edges[runs], self.usable[runs[:-1]], self.label[runs[:-1]])

    def with_rows(self, rows: Sequence[Correction], fs: float) -> Self:
        """Add corrections in their order, each overruling what it covers."""
        times = np.reshape([row[:2] for row in rows], (-1, 2))
        bounds = np.rint(times * fs).astype(np.intp).clip(0, self.edges[-1])
        marks = self.on(np.union1d(self.edges, bounds))
        for row, (first, end) in zip(rows, marks.edges.searchsorted(bounds).tolist(), strict=True):
            if row.usable != UNCHANGED:
                marks.usable[first:end] = row.usable
            if row.label != UNCHANGED:
                marks.label[first:end] = row.label
        return marks.merged()

    def rows(self, fs: float) -> list[Correction]:
        """Undo `with_rows`."""
        columns = self.edges[:-1] / fs, self.edges[1:] / fs, self.usable, self.label
        marked = (column[self.is_marked].tolist() for column in columns)
        return [Correction(*row) for row in zip(*marked, strict=True)]

    def per_sample(self) -> tuple[Array, Array]:
        """Return the verdict and the label of every sample."""
        lengths = np.diff(self.edges)
        return self.usable.repeat(lengths), self.label.repeat(lengths)


def cut_spans(spans: Spans, marks: Marks) -> tuple[Spans, Marks]:
    """Return the model's spans cut at the marks, and the marks that hold in each."""
    edges = np.union1d(spans.edges, marks.edges)
    rows = spans.edges.searchsorted(edges[:-1], side="right") - 1
    spans, marks = Spans(edges, *(column[rows] for column in spans[1:])), marks.on(edges)
    # Missing samples stay as they are: whoever takes what is usable relies on finite values.
    marks.usable[spans.state == DROPOUT] = marks.label[spans.state == DROPOUT] = UNCHANGED
    is_failure = marks.labels_over(spans.label) == Label.SENSOR_FAILURE
    marks.label[is_failure & (marks.usable == 1)] = Label.CLEAN
    return spans, marks


def dissents(channels: Sequence[Marks]) -> list[Marks]:
    """Return each channel's verdicts but those that all share, which favour none in their vote."""
    edges = np.unique(np.concatenate([own.edges for own in channels]))
    verdicts = np.array([own.on(edges).usable for own in channels])
    verdicts[:, (verdicts == verdicts[0]).all(axis=0)] = UNCHANGED
    return [Marks(edges, own, np.full_like(own, UNCHANGED)).merged() for own in verdicts]


def joint_marks(
    channels: Sequence[Marks], standings: Sequence[Marks], spans: Spans, threshold: float
) -> Marks:
    """Return what the marks of several channels say of them together.

    A channel's standing is 0 where it is unusable, and 1 where the user's mark makes it usable.
    `spans` are those of the channels' vote.
    """
    edges = np.unique(np.concatenate([spans.edges, *(x.edges for x in (*channels, *standings))]))
    passes = spans.is_usable(threshold)[spans.edges.searchsorted(edges[:-1], side="right") - 1]
    _, verdicts, labels = map(np.array, zip(*(own.on(edges) for own in channels), strict=True))
    standing = np.array([own.on(edges).usable for own in standings])
    is_bad = (verdicts == 0).any(axis=0) & ((standing == 0).all(axis=0) | ~passes)
    usable = np.select([(standing == 1).any(axis=0), is_bad], [1, 0], UNCHANGED).astype(np.int8)
    label = np.where((labels == labels[0]).all(axis=0), labels[0], np.int8(UNCHANGED))
    return Marks(edges, usable, label).merged()
