"""Runs of one label and one grade, and their table."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from .._validation import Array, Indices, Modality
from ..io import UNCHANGED
from ..labels import CLASSES, Grade, run_edges
from ..model import Finding, Noise
from ..preprocessing import DROPOUT, FLATLINE
from ..report import CORRECTION_REASONS, Columns
from ._prediction import Prediction
from ._reasons import Interval, IntervalMeans, reason
from ._verdicts import NO_SINGLE_BEATS, Verdicts, mean_snr, wave_faults

_NAMES = np.array([label.text for label in CLASSES], object)


class QualityIntervals(NamedTuple):
    """A row for each interval. Its measures are sums over samples, so that two can be merged."""

    start: Indices
    label: Array
    grade: Array
    lacks_beats: Array
    correction: Array  # an index into `CORRECTION_REASONS`
    counts: Array  # flat, missing and valid samples
    with_signal: Array  # the samples that have an SNR
    noise_power: Array
    quality: Array
    measures: Array  # of the valid samples: the fields of `IntervalMeans`

    @classmethod
    def of(cls, verdicts: Verdicts) -> Self:
        """Merge the consecutive spans of one kind."""
        state, marked = verdicts.state, verdicts.marked_usable
        lacks_beats = verdicts.is_usable & (state == NO_SINGLE_BEATS)
        correction = np.where(marked == UNCHANGED, verdicts.is_corrected, marked + 2)
        kinds = verdicts.label, verdicts.grade, lacks_beats, correction
        firsts, edges = verdicts.runs(_key(*kinds))
        # A column at a time, since a week has two million spans.
        counts = [
            verdicts.totals(x, firsts) for x in (state == FLATLINE, state == DROPOUT, state < 0)
        ]
        lengths = verdicts.lengths * (state < 0)
        measures = [
            np.add.reduceat(column[verdicts.window] * lengths, firsts)
            for column in _window_measures(verdicts.prediction)
        ]
        return cls(
            edges[:-1],
            kinds[0][firsts],
            kinds[1][firsts],
            kinds[2][firsts],
            kinds[3][firsts],
            np.array(counts).T,
            verdicts.totals(verdicts.has_signal, firsts),
            verdicts.totals(verdicts.noise_power(), firsts),
            verdicts.totals(verdicts.quality, firsts),
            np.array(measures).T,
        )

    @classmethod
    def none(cls) -> Self:
        """Return no intervals."""
        whole, real = np.empty(0, np.intp), np.empty(0)
        counts, measures = np.empty((0, 3), np.intp), np.empty((0, len(IntervalMeans._fields)))
        return cls(whole, whole, whole, whole > 0, whole, counts, whole, real, real, measures)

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
        # Rounded, so that a level that lies on a limit stays on it, whatever the sums lose.
        snr = mean_snr(self.noise_power, self.with_signal).round(4)
        facts = self.label, self.grade, snr, self.lacks_beats, *(self.counts / fs).T
        means = self.measures / self.counts[:, 2:].clip(1)
        rows = zip(*(column.tolist() for column in (means, *facts)), strict=True)
        reasons = [reason(modality, Interval(*row), IntervalMeans(*mean)) for mean, *row in rows]
        for row in np.flatnonzero((self.correction > 0) & ~self.lacks_beats).tolist():
            reasons[row] = CORRECTION_REASONS[self.correction[row]]
        times = self.start / fs, (self.start + lengths) / fs
        table = labelled_columns(*times, self.label, self.quality / lengths, self.grade)
        grade = self.grade.astype(np.int64)
        return table | {"reason": np.array(reasons, object), "snr": snr, "grade": grade}


def interval_columns(verdicts: Verdicts, fs: float, modality: Modality) -> Columns:
    """Return the columns of `QualityReport.intervals`, without clock times."""
    intervals = QualityIntervals.of(verdicts)
    corrected = {} if verdicts.marks is None else {"corrected": intervals.correction > 0}
    return intervals.columns(fs, modality) | corrected


def _window_measures(prediction: Prediction) -> Iterator[Array]:
    """Yield each window's value for the fields of `IntervalMeans`, in their order."""
    for noise in Noise.MOTION, Noise.WANDER, Noise.MUSCLE:
        yield prediction.presence[:, noise]
    for finding in Finding.OTHER_MODALITY, Finding.TOO_FAST:
        yield prediction.findings[:, finding]
    yield from prediction.powerline.T
    yield from wave_faults(prediction)
    motion = prediction.motion
    yield np.zeros(len(prediction.proba), bool) if motion is None else motion[:, 1]


def _key(label: Array, grade: Array, lacks_beats: Array, correction: Array) -> Array:
    """Return one number that changes wherever any of the four does."""
    return 32 * label.astype(np.int16) + 8 * correction + 2 * grade + lacks_beats


def labelled_columns(
    start: Array, end: Array, label: Array, quality: Array, grade: Array
) -> dict[str, Array]:
    """Return the first columns of the tables of windows and of intervals."""
    return {
        "start": start,
        "end": end,
        "label": label.astype(np.int64),
        "name": _NAMES[label],
        "quality": quality.astype(np.float64),
        "usable": grade != Grade.UNUSABLE,
    }


def as_frame(columns: Columns) -> pd.DataFrame:
    """Return those columns, and any others, as a table."""
    typed = {"name": pd.Categorical.from_codes(columns["label"], _NAMES.tolist())}
    if "reason" in columns:
        typed["reason"] = pd.Series(columns["reason"], dtype=str)
    return pd.DataFrame({**columns, **typed})
