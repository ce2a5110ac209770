"""The result of judging one recording."""

from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._validation import Array, Indices, Modality, check_seconds, check_share
from ..labels import Label
from ._judge import Judgement
from ._reasons import explain
from ._timeline import LIVING, Timeline

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..plotting import Display

_CLASSES = [label for label in Label if label != Label.UNLABELLED]


class QualityReport:
    """What is in a recording at every moment, and whether its beats can be read.

    `assess` makes it. Times are seconds from the first sample. The tables and the per-sample
    arrays are built anew at each use, so a report of a long recording stays small.

    Attributes
    ----------
    signal : ndarray of shape (time,)
        The samples that were judged, not a copy.
    fs : float
        The sampling rate in Hz.
    modality : {"ecg", "ppg"}
        The kind of signal.
    threshold : float
        The least quality that is usable.
    channel, unit : str
        Those of the `Recording`; empty for a bare array.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(20, 250, random_state=0)
    >>> ecg[2000:3000] = 0
    >>> report = bn.assess(ecg, fs=250)
    >>> report.intervals[["start", "end", "name", "usable", "reason"]]
       start   end            name  usable          reason
    0    0.0   8.0           clean    True
    1    8.0  12.0  sensor failure   False  flat for 4.0 s
    2   12.0  20.0           clean    True
    >>> float(report.usable_mask.mean())
    0.8
    """

    def __init__(
        self,
        judgement: Judgement,
        signal: Array,
        fs: float,
        modality: Modality,
        threshold: float,
        channel: str = "",
        unit: str = "",
    ) -> None:
        self.signal, self.fs, self.modality = signal, fs, modality
        self.channel, self.unit = channel, unit
        self.threshold = check_share(threshold, "threshold")
        self._judgement = judgement
        self._timeline = Timeline.of(judgement, fs, len(signal))

    @property
    def duration(self) -> float:
        """The recording's length in seconds."""
        return len(self.signal) / self.fs

    @property
    def sample_labels(self) -> Array:
        """The `Label` of each sample."""
        return self._timeline.label.repeat(self._timeline.lengths)

    @property
    def sample_proba(self) -> Array:
        """The probabilities of the five labels for each sample, shaped ``(time, 5)``."""
        timeline = self._timeline
        proba = self._judgement.proba[timeline.window]
        proba[timeline.state != LIVING] = np.equal(_CLASSES, Label.SENSOR_FAILURE)
        return proba.repeat(timeline.lengths, axis=0)

    @property
    def sample_quality(self) -> Array:
        """The quality of each sample, from 0 to 1: how likely its beats can be read."""
        return self._timeline.quality.repeat(self._timeline.lengths)

    @property
    def usable_mask(self) -> Array:
        """Whether each sample is usable."""
        return self._is_usable.repeat(self._timeline.lengths)

    @property
    def windows(self) -> pd.DataFrame:
        """A row for each half second: the columns of `intervals`, and class probabilities.

        They are ``p_clean``, ``p_motion`` and so on. A window that is partly missing or flat is
        described by the rest of it, and ``usable_share`` says how much of it is usable.
        """
        timeline = self._timeline
        firsts, edges = timeline.runs(timeline.window)
        proba, quality = self._judgement.proba, self._judgement.quality
        usable_share = timeline.totals(self._is_usable, firsts) / np.diff(edges)
        table = self._table(edges, proba.argmax(axis=1), quality, usable_share > 0)
        table["usable_share"] = usable_share
        table[[f"p_{label.name.lower()}" for label in _CLASSES]] = proba
        return table

    @property
    def intervals(self) -> pd.DataFrame:
        """A row for each stretch of one label that is usable throughout or not at all.

        The columns are ``start``, ``end``, ``label``, its ``name``, mean ``quality``, ``usable``
        and ``reason``. Together the rows cover the recording.
        """
        timeline, is_usable = self._timeline, self._is_usable
        firsts, edges = timeline.runs(2 * timeline.label + is_usable)
        quality = timeline.totals(timeline.quality, firsts) / np.diff(edges)
        table = self._table(edges, timeline.label[firsts], quality, is_usable[firsts])
        table["reason"] = explain(self._judgement, timeline, firsts, is_usable[firsts], self.fs)
        return table

    def usable_stretches(self, min_duration: float = 0.0) -> pd.DataFrame:
        """Return the unbroken usable stretches, whatever their labels.

        Parameters
        ----------
        min_duration : float, default=0.0
            Leave out those shorter than this many seconds.

        Returns
        -------
        pandas.DataFrame
            ``start``, ``end`` and ``duration`` in seconds, and ``start_sample`` and
            ``end_sample`` to slice the signal with.
        """
        least = check_seconds(min_duration, "min_duration", allow_zero=True) * self.fs
        is_usable = self._is_usable
        firsts, edges = self._timeline.runs(is_usable)
        keep = is_usable[firsts] & (np.diff(edges) >= least - 1e-6)
        starts, ends = edges[:-1][keep], edges[1:][keep]
        seconds = {"start": starts, "end": ends, "duration": ends - starts}
        return (pd.DataFrame(seconds) / self.fs).assign(start_sample=starts, end_sample=ends)

    def summary(self) -> pd.Series:
        """Return the duration, the usable share, the mean quality and the time in each class."""
        timeline = self._timeline
        seconds = np.bincount(timeline.label, timeline.lengths, len(_CLASSES)) / self.fs
        return pd.Series(
            {
                "duration_s": self.duration,
                "usable_share": np.average(self._is_usable, weights=timeline.lengths),
                "longest_usable_s": max(self.usable_stretches()["duration"], default=0.0),
                "mean_quality": np.average(timeline.quality, weights=timeline.lengths),
                **{f"{label.name.lower()}_s": seconds[label] for label in _CLASSES},
            }
        )

    def with_threshold(self, threshold: float) -> "QualityReport":
        """Return this report with another usable threshold. Labels and quality stay the same.

        Parameters
        ----------
        threshold : float
            From 0 to 1. Higher keeps less, and cleaner, signal.
        """
        parts = self._judgement, self.signal, self.fs, self.modality
        return QualityReport(*parts, threshold, self.channel, self.unit)

    def plot(
        self, *, start: float = 0.0, stop: float | None = None, ax: "Axes | None" = None
    ) -> "Display":
        """Draw the signal shaded by label, under its quality.

        Parameters
        ----------
        start, stop : float, optional
            The stretch to show, in seconds. By default, all of it.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        """
        from ..plotting._quality import plot_report

        return plot_report(self, start, stop, ax)

    def __repr__(self) -> str:
        return f"<QualityReport: {self._headline()}>\n{self._by_class().to_string()}"

    def _repr_html_(self) -> str:
        intervals = self.intervals
        unusable = intervals.loc[~intervals["usable"], ["start", "end", "name", "reason"]]
        longest = (unusable["end"] - unusable["start"]).nlargest(8).index.sort_values()
        page = (
            f"<p><b>QualityReport</b>: {escape(self._headline())}</p>{self._by_class().to_html()}"
        )
        if len(longest):
            page += f"<p>The longest {len(longest)} of {len(unusable)} unusable intervals:</p>"
            page += unusable.loc[longest].to_html(index=False, float_format="{:.1f}".format)
        return page

    @property
    def _is_usable(self) -> Array:
        return self._timeline.is_usable(self.threshold)

    def _table(self, edges: Indices, label: Array, quality: Array, usable: Array) -> pd.DataFrame:
        columns: dict[str, Any] = {
            "start": edges[:-1] / self.fs,
            "end": edges[1:] / self.fs,
            "label": label.astype(np.int64),
            "name": pd.Categorical.from_codes(label, [known.text for known in _CLASSES]),
            "quality": quality.astype(np.float64),
            "usable": usable,
        }
        return pd.DataFrame(columns)

    def _headline(self) -> str:
        what = f"{self.modality.upper()} {self.channel}".strip()
        share = np.average(self._is_usable, weights=self._timeline.lengths)
        return f"{what}, {self.duration:,.1f} s at {self.fs:g} Hz, {share:.1%} usable"

    def _by_class(self) -> pd.DataFrame:
        timeline = self._timeline
        counts = {
            column: np.bincount(timeline.label, timeline.lengths * keep, len(_CLASSES))
            for column, keep in {
                "usable (s)": self._is_usable,
                "unusable (s)": ~self._is_usable,
            }.items()
        }
        return (pd.DataFrame(counts, index=[label.text for label in _CLASSES]) / self.fs).round(1)
