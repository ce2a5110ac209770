"""The result of assessing one recording."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from .._files import PathLike, write_file
from .._validation import Array, Floats, Indices, check_choice, check_seconds, check_share
from ..io import Samples, Signal, with_clock
from ..labels import CLASSES
from ..report import SUMMARY_ENTRIES, iso_time, report_page, totals_by_class, write_table
from ._export import export_json, export_wfdb, mne_annotations
from ._intervals import QualityIntervals, labelled_table
from ._prediction import Prediction
from ._spans import VALID, Spans

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..plotting import Display, LabelledTrace, QualityCurve

_BEAT_SECONDS = 0.08  # either side of a peak


class QualityReport:
    """A recording's noise class and signal quality index (SQI) at every moment.

    `assess` makes it. Times are seconds from the first sample. The tables and the per-sample
    arrays are built anew at each use, so a report of a long recording stays small.

    Attributes
    ----------
    signal : ndarray of shape (time,) or StoredSignal
        The samples that were assessed, not a copy.
    fs : float
        The sampling rate in Hz.
    modality : {"ecg", "ppg"}
        The kind of signal.
    threshold : float
        The lowest SQI that is usable.
    channel, unit : str
        Those of the `Recording`; empty for a bare array.
    start_time : datetime.datetime or None
        The clock time of the first sample, if the input states it. The tables then have the
        columns ``start_time`` and ``end_time``.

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

    def __init__(self, prediction: Prediction, signal: Signal, threshold: float) -> None:
        self.signal: Samples = signal.samples
        self.fs, self.modality, self.start_time = signal.fs, signal.modality, signal.start_time
        self.channel, self.unit = signal.channel, signal.unit
        self.threshold = check_share(threshold, "threshold")
        self._prediction, self._input = prediction, replace(signal, rows=None)
        self._spans = Spans.of(prediction, self.fs, len(self.signal))
        self._options: dict[str, Any] = {}  # of `assess`, to judge a filtered copy alike

    @property
    def duration(self) -> float:
        """The recording's length in seconds."""
        return len(self.signal) / self.fs

    @property
    def sample_labels(self) -> Array:
        """The `Label` of each sample."""
        return self._spans.label.repeat(self._spans.lengths)

    @property
    def sample_proba(self) -> Array:
        """The probabilities of the six labels for each sample, shaped ``(time, 6)``."""
        spans = self._spans
        return spans.proba(self._prediction, slice(None)).repeat(spans.lengths, axis=0)

    @property
    def sample_quality(self) -> Array:
        """The SQI of each sample, from 0 to 1: the probability that its RR interval is correct."""
        return self._spans.quality.repeat(self._spans.lengths)

    @property
    def usable_mask(self) -> Array:
        """Whether each sample is usable."""
        return self._is_usable.repeat(self._spans.lengths)

    @property
    def windows(self) -> pd.DataFrame:
        """A row for each half second: the columns of `intervals`, and class probabilities.

        They are ``p_clean``, ``p_motion`` and so on. A window is described by its worst part
        that is no dropout or flatline, and ``usable_share`` says how much of it is usable.
        With an accelerometer, ``movement`` is its RMS in g, without gravity.
        """
        spans, is_usable = self._spans, self._is_usable
        firsts, edges = spans.runs(spans.window)
        worst = spans.worst_of_each_window()
        proba = spans.proba(self._prediction, worst)
        usable_share = spans.totals(is_usable, firsts) / np.diff(edges)
        times = edges[:-1] / self.fs, edges[1:] / self.fs
        columns = spans.label[worst], spans.quality[worst], is_usable[worst]
        table = labelled_table(*times, *columns)
        table["usable_share"] = usable_share
        table[[f"p_{label.name.lower()}" for label in CLASSES]] = proba
        if self._prediction.motion is not None:
            table["movement"] = self._prediction.motion[:, 0]
        return with_clock(table, self.start_time)

    @property
    def intervals(self) -> pd.DataFrame:
        """A row for each stretch of one label that is usable throughout or not at all.

        The columns are ``start``, ``end``, ``label``, its ``name``, mean ``quality``, ``usable``
        and ``reason``. Together the rows cover the recording.
        """
        intervals = QualityIntervals.of(self._prediction, self._spans, self.threshold)
        return with_clock(intervals.table(self.fs, self.modality), self.start_time)

    @property
    def peaks(self) -> Indices:
        """The sample of each beat's R peak or systolic peak, in unusable stretches too."""
        return self._prediction.peaks.copy()

    @property
    def beat_times(self) -> Floats:
        """The seconds of the same beats, between samples. A pulse is timed at its steepest rise."""
        return self._prediction.times.copy()

    def beat_sources(self) -> Iterator[tuple["QualityReport", Indices, Indices]]:
        """Yield each channel's report, the beats that it is surest of, and their places in it."""
        beats = np.arange(len(self._prediction.peaks))
        yield self, beats, beats

    def is_usable_at(self, samples: Any) -> Array:
        """Tell whether some samples are usable, without building `usable_mask`.

        Parameters
        ----------
        samples : array-like of int
            Sample indices, such as those of beats. One outside the signal is not usable.
        """
        places = self._spans.edges.searchsorted(samples, side="right")
        return np.concatenate([[False], self._is_usable, [False]])[places]

    def is_usable_between(self, first: Any, last: Any) -> Array:
        """Tell whether all samples from each of `first` to each of `last` are usable.

        Parameters
        ----------
        first, last : array-like of int
            Sample indices, such as those of neighbouring beats.
        """
        return self._spans.all_between(self._is_usable, first, last)

    def has_usable_beats_between(self, first: Any, last: Any) -> Array:
        """As `is_usable_between`, but False in ventricular rhythms with no distinct beats.

        Parameters
        ----------
        first, last : array-like of int
            Sample indices, such as those of neighbouring beats.
        """
        spans = self._spans
        has_beats = (spans.state == VALID) & (spans.confidence >= self.threshold)
        # A beat that a gap or an end cuts off cannot be timed.
        reach = int(_BEAT_SECONDS * self.fs)
        is_whole = spans.all_between(
            spans.state < 0, np.subtract(first, reach), np.add(last, reach)
        )
        return is_whole & spans.all_between(self._is_usable & has_beats, first, last)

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
        firsts, edges = self._spans.runs(is_usable)
        keep = is_usable[firsts] & (np.diff(edges) >= least - 1e-6)
        starts, ends = edges[:-1][keep], edges[1:][keep]
        seconds = {"start": starts, "end": ends, "duration": ends - starts}
        table = (pd.DataFrame(seconds) / self.fs).assign(start_sample=starts, end_sample=ends)
        return with_clock(table, self.start_time)

    def summary(self) -> pd.Series:
        """Return the duration, the usable share, the mean SQI and the time in each class."""
        spans = self._spans
        seconds = totals_by_class(spans.label, self._is_usable, spans.lengths).sum(axis=1) / self.fs
        usable_share = np.average(self._is_usable, weights=spans.lengths)
        longest_usable = max(self.usable_stretches()["duration"], default=0.0)
        mean_quality = np.average(spans.quality, weights=spans.lengths)
        measures = [self.duration, usable_share, longest_usable, mean_quality, *seconds]
        return pd.Series(measures, index=SUMMARY_ENTRIES)

    def with_threshold(self, threshold: float) -> Self:
        """Return this report with another usable threshold. Labels and SQI stay the same.

        Parameters
        ----------
        threshold : float
            From 0 to 1. Higher keeps less, and cleaner, signal.
        """
        other = copy(self)
        other.threshold = check_share(threshold, "threshold")
        return other

    def plot(
        self, *, start: float = 0.0, stop: float | None = None, ax: "Axes | None" = None
    ) -> "Display":
        """Draw the signal shaded by label, under its SQI.

        Parameters
        ----------
        start, stop : float, optional
            The stretch to show, in seconds. By default, all of it.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        """
        from ..plotting import plot_quality

        traces = [self._trace(self.channel or self.modality.upper())]
        return plot_quality(
            traces, self._quality_curve(), self.fs, self.start_time, start, stop, ax
        )

    def to_csv(self, path: PathLike, table: str = "intervals", *, overwrite: bool = False) -> None:
        """Write `intervals` or `windows` as CSV, with clock times in ISO 8601.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        table : {"intervals", "windows"}, default="intervals"
            Which table.
        overwrite : bool, default=False
            Replace the file if it exists.
        """
        write_table(path, self._table(table), overwrite=overwrite)

    def to_json(self, path: PathLike, table: str = "intervals", *, overwrite: bool = False) -> None:
        """Write the settings, the `summary`, and `intervals` or `windows` as one JSON object.

        Clock times are in ISO 8601, and ``start_time`` is null if it is not known.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        table : {"intervals", "windows"}, default="intervals"
            Which table.
        overwrite : bool, default=False
            Replace the file if it exists.
        """
        rows, settings = self._table(table), ("channel", "unit", "modality", "fs", "threshold")
        head = {name: getattr(self, name) for name in settings}
        head["start_time"] = iso_time(self.start_time) or None
        head["summary"] = self.summary().to_dict()
        export_json(path, head, table.lower(), rows, overwrite=overwrite)

    def to_wfdb(
        self, path: PathLike, record: PathLike | None = None, *, overwrite: bool = False
    ) -> None:
        """Write the intervals as WFDB ``~`` annotations: clean, noisy, or unreadable if unusable.

        Parameters
        ----------
        path : str or path-like
            The annotation file, such as ``"100.qual"``.
        record : str or path-like, optional
            The WFDB record that was assessed; by default the one beside `path`, if any. The
            annotations count its frames and grade this channel. With no record they count
            samples and grade every signal. Either way, ``bxb`` reads what is unusable as shutdown.
        overwrite : bool, default=False
            Replace the file if it exists.
        """
        export_wfdb(path, record, [self.channel], self.intervals, self.fs, overwrite=overwrite)

    def to_mne(self, raw: Any = None, ch_name: str | None = None) -> Any:
        """Return the unusable intervals as ``mne.Annotations``, named like ``BAD_motion``.

        Parameters
        ----------
        raw : mne.io.Raw, optional
            The recording that was assessed. The annotations take its time origin, as those of
            MNE's own detectors do, so that they can be added to ``raw.annotations``. Without it
            they count from the first sample, as ``raw.set_annotations`` expects. A string here
            is taken for `ch_name`.
        ch_name : str, optional
            The channel of the ``Raw`` to tie them to. By default they hold for all.
        """
        return mne_annotations(self.intervals, self.fs, raw, ch_name)

    def to_html(self, path: PathLike, *, title: str | None = None, overwrite: bool = False) -> None:
        """Write the report as one interactive page, which works offline.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        title : str, optional
            The page's heading.
        overwrite : bool, default=False
            Replace the file if it exists.
        """
        write_file(path, report_page(self, title=title), overwrite=overwrite)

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
        return self._spans.is_usable(self.threshold)

    def _labels_at_threshold(self) -> Array:
        """Return `sample_labels`, with what is clean ending at this report's threshold."""
        spans = self._spans
        proba = spans.proba(self._prediction, slice(None), self.threshold)
        return proba.argmax(axis=1).astype(np.int8).repeat(spans.lengths)

    def _trace(self, name: str) -> "LabelledTrace":
        name = f"{name} ({self.unit})" if self.unit else name
        return name, self.signal, self._spans.edges, self._spans.label

    def _quality_curve(self) -> "QualityCurve":
        return self._spans.edges, self._spans.quality, self._is_usable, self.threshold

    def _headline(self) -> str:
        what = f"{self.modality.upper()} {self.channel}".strip()
        share = self.summary()["usable_share"]
        return f"{what}, {self.duration:,.1f} s at {self.fs:g} Hz, {share:.1%} usable"

    def _by_class(self) -> pd.DataFrame:
        totals = totals_by_class(self._spans.label, self._is_usable, self._spans.lengths)
        names, columns = [label.text for label in CLASSES], ["usable (s)", "unusable (s)"]
        return pd.DataFrame(totals[:, ::-1] / self.fs, names, columns).round(1)

    def _table(self, name: str) -> pd.DataFrame:
        return getattr(self, check_choice(name, "table", ("intervals", "windows")))
