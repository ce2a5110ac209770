"""Runs of one label that are usable throughout or not at all, and their table."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from .._validation import Array, Indices
from ..labels import CLASSES, run_edges
from ._judge import Judgement
from ._reasons import reason
from ._timeline import HELD, LIVING, MISSING, Timeline


class Intervals(NamedTuple):
    """A row for each interval. Its measures are sums over samples, so that two can be merged."""

    start: Indices
    label: Array
    is_usable: Array
    counts: Array  # held, missing and living samples
    quality: Array
    measures: Array  # of the living samples: the three noises, the two hums, and clipping

    @classmethod
    def of(cls, judgement: Judgement, timeline: Timeline, threshold: float) -> Self:
        """Merge a timeline's spans."""
        is_usable = timeline.is_usable(threshold)
        firsts, edges = timeline.runs(2 * timeline.label + is_usable)
        states = timeline.state[:, None] == [HELD, MISSING, LIVING]
        measures = [
            timeline.totals(column[timeline.window] * states[:, 2], firsts)
            for column in (*judgement.noises.T, *judgement.hum.T, judgement.clipping)
        ]
        return cls(
            edges[:-1],
            timeline.label[firsts],
            is_usable[firsts],
            timeline.totals(states, firsts),
            timeline.totals(timeline.quality, firsts),
            np.column_stack(measures),
        )

    @classmethod
    def none(cls) -> Self:
        """Return no intervals."""
        whole, real = np.empty((0, 3), np.intp), np.empty((0, 6))
        return cls(whole[:, 0], whole[:, 0], np.empty(0, bool), whole, real[:, 0], real)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Return consecutive parts as one, merging the intervals that go on across them."""
        start, label, is_usable, *sums = map(np.concatenate, zip(*parts, strict=True))
        firsts = run_edges(2 * label + is_usable)[:-1]
        totals = (np.add.reduceat(column, firsts) for column in sums)
        return cls(start[firsts], label[firsts], is_usable[firsts], *totals)

    def part(self, rows: slice) -> Self:
        """Return some of the intervals."""
        return type(self)(*(column[rows].copy() for column in self))

    def table(self, fs: float) -> pd.DataFrame:
        """Return the intervals as users see them."""
        lengths = self.counts.sum(axis=1)
        means = self.measures / self.counts[:, 2:].clip(1)
        rows = (
            self.label,
            self.is_usable,
            self.counts / fs,
            means[:, :3],
            means[:, 3:5],
            means[:, 5],
        )
        reasons = [reason(*row) for row in zip(*(part.tolist() for part in rows), strict=True)]
        times = self.start / fs, (self.start + lengths) / fs
        table = labelled_table(*times, self.label, self.quality / lengths, self.is_usable)
        return table.assign(reason=pd.Series(reasons, dtype=str))


def labelled_table(
    start: Array, end: Array, label: Array, quality: Array, is_usable: Array
) -> pd.DataFrame:
    """Return the columns that the tables of windows and of intervals share."""
    columns = {
        "start": start,
        "end": end,
        "label": label.astype(np.int64),
        "name": pd.Categorical.from_codes(label, [known.text for known in CLASSES]),
        "quality": quality.astype(np.float64),
        "usable": is_usable,
    }
    return pd.DataFrame(columns)
