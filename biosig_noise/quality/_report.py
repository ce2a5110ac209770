"""The result of assessing one recording."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from .._files import PathLike, write_file
from .._validation import Array, Floats, Indices, check_choice, check_seconds, check_share
from ..io import UNCHANGED, Correction, Samples, Signal, as_corrections, with_clock
from ..labels import CLASSES
from ..preprocessing import DROPOUT
from ..report import (
    SUMMARY_ENTRIES,
    Columns,
    ReportContent,
    report_page,
    totals_by_class,
    write_table,
)
from ._corrections import Marks, cut_spans
from ._export import export_wfdb, mne_annotations
from ._intervals import QualityIntervals, as_frame, labelled_columns, usable_spans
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

    _marks: Marks | None = None  # the user's, as they were given
    _span_marks: Marks | None = None  # the same for each of `_spans`
    _cut: Spans | None = None  # those with the model's labels, on which its verdicts depend

    def __init__(self, prediction: Prediction, signal: Signal, threshold: float) -> None:
        self.signal: Samples = signal.samples
        self.fs, self.modality, self.start_time = signal.fs, signal.modality, signal.start_time
        self.channel, self.unit = signal.channel, signal.unit
        self.threshold = check_share(threshold, "threshold")
        self._prediction, self._input = (
            prediction,
            signal if signal.rows is None else replace(signal, rows=None),
        )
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
        return self._proba(slice(None)).repeat(self._spans.lengths, axis=0)

    @property
    def sample_quality(self) -> Array:
        """The SQI of each sample, from 0 to 1: the probability that its RR interval is correct."""
        return self._spans.quality.repeat(self._spans.lengths)

    @property
    def usable_mask(self) -> Array:
        """Whether each sample is usable."""
        return self._is_usable.repeat(self._spans.lengths)

    @property
    def corrected_mask(self) -> Array:
        """Whether each sample's verdict or label is the user's, from `with_corrections`."""
        return self._is_corrected.repeat(self._spans.lengths)

    @property
    def windows(self) -> pd.DataFrame:
        """A row for each half second: the columns of `intervals`, and class probabilities.

        They are ``p_clean``, ``p_motion`` and so on. A window is described by its worst part
        that is no dropout or flatline, and ``usable_share`` says how much of it is usable.
        With an accelerometer, ``movement`` is its RMS in g, without gravity. After
        `with_corrections`, ``corrected`` says whether any of it is marked.
        """
        spans, is_usable = self._spans, self._is_usable
        firsts, edges = spans.runs(spans.window)
        # What the user rejects is worse than any SQI, and what they accept is better.
        verdicts = UNCHANGED if self._span_marks is None else self._span_marks.usable
        rank = np.select([verdicts == 0, verdicts == 1], [-0.5, 1.25], spans.quality)
        worst = spans._replace(quality=rank).worst_of_each_window()
        times = edges[:-1] / self.fs, edges[1:] / self.fs
        columns = spans.label[worst], spans.quality[worst], is_usable[worst]
        table = as_frame(labelled_columns(*times, *columns))
        table["usable_share"] = spans.totals(is_usable, firsts) / np.diff(edges)
        table[[f"p_{label.name.lower()}" for label in CLASSES]] = self._proba(worst)
        if self._span_marks is not None:
            table["corrected"] = spans.totals(self._is_corrected, firsts) > 0
        if self._prediction.motion is not None:
            table["movement"] = self._prediction.motion[:, 0]
        return with_clock(table, self.start_time)

    @property
    def intervals(self) -> pd.DataFrame:
        """A row for each stretch of one label that is usable throughout or not at all.

        The columns are ``start``, ``end``, ``label``, its ``name``, mean ``quality``, ``usable``
        and ``reason``. Together the rows cover the recording. After `with_corrections`,
        ``corrected`` tells the user's rows from the model's.
        """
        return with_clock(as_frame(self._intervals()), self.start_time)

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
        is_sure = spans.confidence >= self.threshold
        if self._span_marks is not None:
            is_sure |= self._span_marks.usable == 1
        has_beats = (spans.state == VALID) & is_sure
        # A beat that a gap or an end cuts off cannot be timed.
        reach = int(_BEAT_SECONDS * self.fs)
        is_whole = spans.all_between(
            spans.state < 0, np.subtract(first, reach), np.add(last, reach)
        )
        return is_whole & spans.all_between(self._is_usable & has_beats, first, last)

    def corrected_share(self, start: Any, end: Any) -> Floats | None:
        """Return the share of some stretches that is corrected, or None without corrections.

        Parameters
        ----------
        start, end : array-like of float
            Seconds from the first sample.
        """
        if self._span_marks is None:
            return None
        so_far = np.append(0, np.cumsum(self._is_corrected * self._spans.lengths)) / self.fs
        before, after = np.interp([start, end], self._spans.edges / self.fs, so_far)
        return np.round((after - before) / np.subtract(end, start), 9)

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
        """Return the duration, the usable share, the mean SQI and the time in each class.

        After `with_corrections`, ``corrected_s`` is the time that the user has marked.
        """
        return pd.Series(self._summary())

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

    def with_corrections(self, table: Any) -> Self:
        """Return this report with your own verdicts or labels in some stretches.

        All that is made from the new report follows them, and says which are yours: see
        :doc:`/review`. The beats and the SQI stay the model's, and missing samples stay unusable.

        Parameters
        ----------
        table : pandas.DataFrame, dict, str or path-like
            The file that a page saved, or a table with these columns. A later row overrules an
            earlier one, and so does a later call.

            - ``start``, ``end``: seconds from the first sample.
            - ``usable``: True or False, or missing to change only the label.
            - ``label``, optionally: a `Label` or its name, or missing to keep the model's.
            - ``channel``, optionally: the one that the row is for. By default it is for all.

        Examples
        --------
        >>> import biosig_noise as bn
        >>> report = bn.assess(bn.datasets.simulate_ecg(20, 250, random_state=0), fs=250)
        >>> mine = {"start": [5], "end": [8], "usable": [False], "label": ["motion"]}
        >>> report.with_corrections(mine).intervals[["end", "name", "usable", "corrected"]]
            end    name  usable  corrected
        0   5.0   clean    True      False
        1   8.0  motion   False       True
        2  20.0   clean    True      False
        """
        (rows,) = as_corrections(table).by_channel([self.channel], [self.signal], self.fs)
        return self._with_rows(rows)

    def content(self) -> ReportContent:
        """Return the plain values that the report's files and its page are made from."""
        invalid = self._prediction.invalid
        content = ReportContent(
            *(self.signal, self.fs, self.modality, self.channel, self.unit, self.threshold),
            start_time=self.start_time,
            summary=self._summary(),
            intervals=self._intervals(),
            beat_times=self._prediction.times,
            dropouts=invalid[invalid[:, 2] == DROPOUT, :2],
        )
        if self._marks is None:
            return content
        uncorrected = self._uncorrected()._intervals()
        return replace(content, corrections=self._marks.rows(self.fs), uncorrected=uncorrected)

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
        rows = self._table(table)
        write_file(path, self.content().json_pieces(table.lower(), rows), overwrite=overwrite)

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
        export_wfdb(path, record, [self.channel], self._intervals(), self.fs, overwrite=overwrite)

    def to_mne(self, raw: Any = None, ch_name: str | None = None) -> Any:
        """Return the unusable intervals as ``mne.Annotations``, named like ``BAD_motion``.

        Each interval from `with_corrections` also gets one named ``corrected``.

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
        """Write the report as one page, which works offline, to check and :doc:`correct </review>`.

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
        return usable_spans(self._cut or self._spans, self.threshold, self._span_marks)

    @property
    def _is_corrected(self) -> Array:
        marks = self._span_marks
        return np.zeros(len(self._spans.label), bool) if marks is None else marks.is_marked

    def _with_rows(self, rows: list[Correction]) -> Self:
        other, marks = copy(self), self._marks or Marks.none(len(self.signal))
        other._mark(marks.with_rows(rows, self.fs))
        return other

    def _mark(self, marks: Marks) -> None:
        self._marks = marks
        self._cut, self._span_marks = cut_spans(self._model_spans(), marks)
        self._spans = self._cut._replace(label=self._span_marks.labels_over(self._cut.label))

    @cached_property
    def _spans(self) -> Spans:
        # Not before it is needed, since the beats alone do without.
        return self._model_spans()

    def _model_spans(self) -> Spans:
        return Spans.of(self._prediction, self.fs, len(self.signal))

    def _uncorrected(self) -> "QualityReport":
        return QualityReport(self._prediction, self._input, self.threshold)

    def _proba(self, spans: Indices | slice) -> Array:
        proba = self._spans.proba(self._prediction, spans)
        if self._span_marks is not None:
            labels = self._span_marks.label[spans]
            proba[labels != UNCHANGED] = np.equal.outer(labels[labels != UNCHANGED], CLASSES)
        return proba

    def _intervals(self) -> Columns:
        spans = self._cut or self._spans
        found = QualityIntervals.of(self._prediction, spans, self.threshold, self._span_marks)
        corrected = {} if self._span_marks is None else {"corrected": found.correction > 0}
        return found.columns(self.fs, self.modality) | corrected

    def _summary(self) -> dict[str, float]:
        spans, is_usable, lengths = self._spans, self._is_usable, self._spans.lengths
        seconds = totals_by_class(spans.label, is_usable, lengths).sum(axis=1) / self.fs
        firsts, edges = spans.runs(is_usable)
        longest_usable = np.max(np.diff(edges) * is_usable[firsts]) / self.fs
        usable_share, quality = (x @ lengths / len(self.signal) for x in (is_usable, spans.quality))
        measures: list[Any] = [self.duration, usable_share, longest_usable, quality, *seconds]
        summary = dict(zip(SUMMARY_ENTRIES, map(float, measures), strict=True))
        if self._span_marks is not None:
            summary["corrected_s"] = float(self._is_corrected @ lengths / self.fs)
        return summary

    def _labels_at_threshold(self) -> Array:
        """Return `sample_labels`, with what is clean ending at this report's threshold."""
        spans = self._spans
        proba = spans.proba(self._prediction, slice(None), self.threshold)
        return proba.argmax(axis=1).astype(np.int8).repeat(spans.lengths)

    def _trace(self, name: str) -> "LabelledTrace":
        name = f"{name} ({self.unit})" if self.unit else name
        return name, self.signal, self._spans.edges, self._spans.label

    def _quality_curve(self) -> "QualityCurve":
        spans = self._spans
        return spans.edges, spans.quality, self._is_usable, self._is_corrected, self.threshold

    def _headline(self) -> str:
        what = f"{self.modality.upper()} {self.channel}".strip()
        summary = self._summary()
        verdicts = f"{summary['usable_share']:.1%} usable"
        if "corrected_s" in summary:
            verdicts += f", {summary['corrected_s']:,.1f} s corrected"
        return f"{what}, {self.duration:,.1f} s at {self.fs:g} Hz, {verdicts}"

    def _by_class(self) -> pd.DataFrame:
        totals = totals_by_class(self._spans.label, self._is_usable, self._spans.lengths)
        names, columns = [label.text for label in CLASSES], ["usable (s)", "unusable (s)"]
        return pd.DataFrame(totals[:, ::-1] / self.fs, names, columns).round(1)

    def _table(self, name: str) -> pd.DataFrame:
        return getattr(self, check_choice(name, "table", ("intervals", "windows")))
