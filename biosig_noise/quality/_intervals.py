"""Runs of one label that are usable throughout or not at all, and their table."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from .._validation import Array, Indices, Modality
from ..io import UNCHANGED
from ..labels import CLASSES, run_edges
from ..model import WINDOW_SECONDS, Finding, Noise
from ..preprocessing import DROPOUT, FLATLINE, line_powers
from ..report import CORRECTION_REASONS, Columns
from ._reasons import IntervalMeans, reason
from ._verdicts import NO_SINGLE_BEATS, Verdicts

_NOISES = Noise.MOTION, Noise.WANDER, Noise.MUSCLE
_FINDINGS = *_NOISES, Finding.OTHER_MODALITY, Finding.TOO_FAST
_NAMES = np.array([label.text for label in CLASSES], object)


class QualityIntervals(NamedTuple):
    """A row for each interval. Its measures are sums over samples, so that two can be merged."""

    start: Indices
    label: Array
    is_usable: Array
    lacks_beats: Array
    correction: Array  # an index into `CORRECTION_REASONS`
    counts: Array  # flat, missing and valid samples
    quality: Array
    measures: Array  # of the valid samples: as `IntervalMeans`, but with three powers

    @classmethod
    def of(cls, verdicts: Verdicts) -> Self:
        """Merge the consecutive spans of one kind."""
        prediction, label, state = verdicts.prediction, verdicts.label, verdicts.state
        is_usable, marked = verdicts.is_usable, verdicts.marked_usable
        correction = np.where(marked == UNCHANGED, verdicts.is_corrected, marked + 2)
        kinds = label, is_usable, is_usable & (state == NO_SINGLE_BEATS), correction
        firsts, edges = verdicts.runs(_key(*kinds))
        states = np.column_stack([state == FLATLINE, state == DROPOUT, state < 0])
        findings = [prediction.presence[:, noise] for noise in _NOISES]
        findings += [prediction.findings[:, finding] for finding in _FINDINGS[len(_NOISES) :]]
        follows = (
            np.zeros(len(prediction.proba))
            if prediction.motion is None
            else prediction.motion[:, 1]
        )
        columns = *findings, *prediction.powerline.T, prediction.saturation, follows
        lengths = verdicts.lengths * states[:, 2]
        # A column at a time, since a week has a million spans.
        measures = [
            np.add.reduceat(column[verdicts.window] * lengths, firsts) for column in columns
        ]
        return cls(
            edges[:-1],
            kinds[0][firsts],
            kinds[1][firsts],
            kinds[2][firsts],
            kinds[3][firsts],
            verdicts.totals(states, firsts),
            verdicts.totals(verdicts.quality, firsts),
            np.array(measures).T,
        )

    @classmethod
    def none(cls) -> Self:
        """Return no intervals."""
        whole, real = np.empty((0, 3), np.intp), np.empty((0, len(_FINDINGS) + 5))
        marks = np.empty(0, bool)
        return cls(whole[:, 0], whole[:, 0], marks, marks, whole[:, 0], whole, real[:, 0], real)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Return consecutive parts as one, merging the intervals that go on across them."""
        columns = list(map(np.concatenate, zip(*parts, strict=True)))
        firsts = run_edges(_key(*columns[1:5]))[:-1]
        totals = (np.add.reduceat(column, firsts) for column in columns[5:])
        return cls(*(column[firsts] for column in columns[:5]), *totals)

    def part(self, rows: slice) -> Self:
        """Return some of the intervals."""
        return type(self)(*(column[rows].copy() for column in self))

    def table(self, fs: float, modality: Modality) -> pd.DataFrame:
        """Return the intervals as a table for users."""
        return as_frame(self.columns(fs, modality))

    def columns(self, fs: float, modality: Modality) -> dict[str, Array]:
        """Return the columns of `table`."""
        lengths = self.counts.sum(axis=1)
        means = self.measures / self.counts[:, 2:].clip(1)
        findings, powers, others = np.split(means, [len(_FINDINGS), -2], axis=1)
        n_windows = (self.counts[:, 2:] / fs / WINDOW_SECONDS).clip(1)
        means = np.hstack([findings, line_powers(powers, n_windows), others])
        columns = self.label, self.is_usable, self.lacks_beats, self.counts / fs, means
        rows = zip(*(column.tolist() for column in columns), strict=True)
        reasons = [
            reason(modality, label, is_usable, lacks_beats, seconds, IntervalMeans(*measures))
            for label, is_usable, lacks_beats, seconds, measures in rows
        ]
        for row in np.flatnonzero((self.correction > 0) & ~self.lacks_beats).tolist():
            reasons[row] = CORRECTION_REASONS[self.correction[row]]
        times = self.start / fs, (self.start + lengths) / fs
        table = labelled_columns(*times, self.label, self.quality / lengths, self.is_usable)
        return table | {"reason": np.array(reasons, object)}


def interval_columns(verdicts: Verdicts, fs: float, modality: Modality) -> Columns:
    """Return the columns of `QualityReport.intervals`, without clock times."""
    intervals = QualityIntervals.of(verdicts)
    corrected = {} if verdicts.marks is None else {"corrected": intervals.correction > 0}
    return intervals.columns(fs, modality) | corrected


def _key(label: Array, is_usable: Array, lacks_beats: Array, correction: Array) -> Array:
    return 16 * label + 4 * correction + 2 * is_usable + lacks_beats


def labelled_columns(
    start: Array, end: Array, label: Array, quality: Array, is_usable: Array
) -> dict[str, Array]:
    """Return the columns that the tables of windows and of intervals share."""
    return {
        "start": start,
        "end": end,
        "label": label.astype(np.int64),
        "name": _NAMES[label],
        "quality": quality.astype(np.float64),
        "usable": is_usable,
    }


def as_frame(columns: Columns) -> pd.DataFrame:
    """Return those columns, and any others, as a table."""
    typed = {"name": pd.Categorical.from_codes(columns["label"], _NAMES.tolist())}
    if "reason" in columns:
        typed["reason"] = pd.Series(columns["reason"], dtype=str)
    return pd.DataFrame({**columns, **typed})
