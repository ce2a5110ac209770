"""The result of assessing several simultaneous channels."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from .._files import PathLike
from .._validation import Array, Indices
from ..io import Samples, as_corrections, take, unique_names
from ..labels import Label
from ..model import WINDOW_SECONDS
from ..preprocessing import DROPOUT, FLATLINE
from ..report import ReportContent
from ._corrections import Marks, cut_spans, dissents, joint_marks
from ._export import export_wfdb
from ._fusion import Witness, choose_reference, fuse_beats
from ._prediction import Prediction
from ._report import QualityReport
from ._spans import Spans

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..plotting import Display

_STEADY_WINDOWS = 21  # over which a channel must be better, to take over from one as good
_MARKED_CONFIDENCE = 0.999  # in the vote, of a channel that the user calls usable


class MultichannelReport(QualityReport):
    """A `QualityReport` on several leads or colours together, with a report on each.

    A moment is usable if the beats that the channels agree on are. Its label is that of the best
    channel there. The beats are aligned to the channel that is best on the whole, and `signal`
    holds that one's samples.

    Attributes
    ----------
    channels : dict of str to QualityReport
        Each channel's own report, in the order given. One with no name is ``"channel 0"``.

    Notes
    -----
    Each channel votes for the beats that it found, and against those that it did not, with the
    weight -log(1 - SQI). An RR interval's SQI is the mean, with the same weights, of the channels
    that show it, lowered by Bayes' rule where another is sure of something else. Agreement does not
    raise it, since motion spoils all leads alike.

    Examples
    --------
    >>> import numpy as np
    >>> import biosig_noise as bn
    >>> leads = np.tile(bn.datasets.simulate_ecg(30, 250, random_state=0), (2, 1))
    >>> leads[0, :5000] = leads[1, 6000:] = 0
    >>> report = bn.assess(leads, fs=250)
    >>> float(report.usable_mask.mean()), report.best_channel[[0, -1]].tolist(), report.verdict
    (1.0, [1, 0], 'partly usable')
    """

    def __init__(self, reports: list[QualityReport]) -> None:
        names = unique_names([report.channel for report in reports])
        self.channels = dict(zip(names, reports, strict=True))
        # By the model alone, so that a mark moves no beat elsewhere in the recording.
        witnesses = [Witness.of(x._prediction, x._spans, x.fs) for x in map(_passing, reports)]
        reference, self._in_step = choose_reference(witnesses)
        main, voters = reports[reference], np.flatnonzero(self._in_step).astype(np.int8)
        voting, witnesses = [reports[i] for i in voters], [witnesses[i] for i in voters]
        spans: Iterable[Spans] = (_passing(x)._spans for x in voting)
        if any(x._marks for x in voting):
            spans = list(map(_voting_spans, voting, dissents(_marks_of(voting))))
            witnesses = [
                Witness.of(x._prediction, own, x.fs) for x, own in zip(voting, spans, strict=True)
            ]
        best = _best_of_each_window(voting, spans)
        fusion = fuse_beats(
            witnesses,
            _spliced(voting, best),
            main.fs,
            len(main.signal),
            main.modality,
            voters.tolist().index(reference),
        )
        self._best, self._sources = voters[best], (voters[fusion.source], fusion.source_beat)
        name = " + ".join(names) if len(names) <= 3 else f"{len(names)} channels"
        super().__init__(fusion.prediction, replace(main._input, channel=name), main.threshold)
        self._options = main._options
        self._follow_marks()

    @property
    def best_channel(self) -> Array:
        """For each sample, the index of the channel whose SQI is highest in that half second."""
        spans = self._spans
        return self._best[spans.window].repeat(spans.lengths)

    @property
    def windows(self) -> pd.DataFrame:
        """The rows of `QualityReport.windows`, with the name of the ``best_channel``."""
        best = pd.Categorical.from_codes(self._best, list(self.channels))
        return super().windows.assign(best_channel=best)

    @property
    def verdict(self) -> Literal["usable", "partly usable", "unusable"]:
        """The verdict on the whole record, where a report passes if half of it is usable.

        It is "usable" if every channel passes, alone and together, as a twelve-lead reading needs.
        It is "partly usable" if they pass only together, which serves for the rhythm.
        """
        if self.summary()["usable_share"] < 0.5:
            return "unusable"
        return "usable" if self.channel_summary()["passes"].all() else "partly usable"

    def channel_summary(self) -> pd.DataFrame:
        """Return each channel's `summary`, with ``in_step``, ``passes`` and ``best_share``.

        A channel that is not in step with most others shows another heart or another time. It has
        no vote, and does not pass.
        """
        table = pd.DataFrame(
            {name: _passing(own).summary() for name, own in self.channels.items()}
        ).T
        spans = self._spans
        as_best = np.bincount(self._best[spans.window], spans.lengths, len(table))
        table["in_step"] = self._in_step
        table["passes"] = (table["usable_share"] >= 0.5) & self._in_step
        table["best_share"] = as_best / as_best.sum()
        return table.rename_axis("channel")

    def beat_sources(self) -> Iterator[tuple[QualityReport, Indices, Indices]]:
        """Yield each channel's report, the beats that it is surest of, and their places in it."""
        source, source_beat = self._sources
        for channel, report in enumerate(self.channels.values()):
            if len(beats := np.flatnonzero(source == channel)):
                yield report, beats, source_beat[beats]

    def with_threshold(self, threshold: float) -> Self:
        """Return this report, and its channels', with another usable threshold.

        Parameters
        ----------
        threshold : float
            From 0 to 1. Higher keeps less, and cleaner, signal.
        """
        other = super().with_threshold(threshold)
        other.channels = {name: x.with_threshold(threshold) for name, x in self.channels.items()}
        other._follow_marks()
        return other

    def with_corrections(self, table: Any) -> Self:
        """Return this report, and its channels', with your own verdicts or labels.

        A channel has no vote where it is marked unusable. The whole is usable where any channel is
        marked usable, and takes a label that all of them are given. A verdict that all are given
        leaves the beats as they were.

        Parameters
        ----------
        table : pandas.DataFrame, dict, str or path-like
            As in `QualityReport.with_corrections`.
        """
        reports = list(self.channels.values())
        signals = [report.signal for report in reports]
        rows = as_corrections(table).by_channel(list(self.channels), signals, self.fs)
        return type(self)([x._with_rows(own) for x, own in zip(reports, rows, strict=True)])

    def content(self) -> ReportContent:
        """Return the plain values that the report's files and its page are made from."""
        members = [
            replace(_passing(own).content(), channel=name) for name, own in self.channels.items()
        ]
        best = _BestSignal([own.signal for own in members], self._best, self.fs)
        voters = list(compress(self.channels, self._in_step))
        return replace(super().content(), signal=best, members=members, voters=voters)

    def plot(
        self, *, start: float = 0.0, stop: float | None = None, ax: "Axes | None" = None
    ) -> "Display":
        """Draw every channel shaded by its labels, under the SQI of all together.

        Parameters
        ----------
        start, stop : float, optional
            The stretch to show, in seconds. By default, all of it.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        """
        from ..plotting import plot_quality

        traces = [own._trace(name) for name, own in self.channels.items()]
        return plot_quality(
            traces, self._quality_curve(), self.fs, self.start_time, start, stop, ax
        )

    def to_wfdb(
        self, path: PathLike, record: PathLike | None = None, *, overwrite: bool = False
    ) -> None:
        """Write the intervals as WFDB ``~`` annotations that grade every signal alike.

        Parameters
        ----------
        path : str or path-like
            The annotation file, such as ``"100.qual"``.
        record : str or path-like, optional
            The WFDB record that was assessed; by default the one beside `path`, if any. The
            annotations count its frames, and with no record samples.
        overwrite : bool, default=False
            Replace the file if it exists.
        """
        names = [own.channel for own in self.channels.values()]
        export_wfdb(path, record, names, self._intervals(), self.fs, overwrite=overwrite)

    def _follow_marks(self) -> None:
        if any(own._marks for own in self.channels.values()):
            voting = list(compress(self.channels.values(), self._in_step))
            marks, standings = _marks_of(voting), list(map(_standing, voting))
            self._mark(joint_marks(marks, standings, self._model_spans(), self.threshold))

    def _uncorrected(self) -> QualityReport:
        return MultichannelReport([own._uncorrected() for own in self.channels.values()])

    def _headline(self) -> str:
        return f"{super()._headline()}; as a whole {self.verdict}"


@dataclass
class _BestSignal:
    """The samples of the best channel in each window, read as they are sliced."""

    signals: list[Samples]
    best: Array
    fs: float

    def __len__(self) -> int:
        return len(self.signals[0])

    def __getitem__(self, part: slice) -> Array:
        samples, length = range(len(self))[part], WINDOW_SECONDS * self.fs
        windows = ((np.arange(samples.start, samples.stop) + 0.5) / length).astype(np.intp)
        best, out = self.best.take(windows, mode="clip"), np.empty(len(samples))
        for channel in np.unique(best):
            own = take(self.signals[channel], samples.start, samples.stop)
            np.copyto(out, own, where=best == channel)
        return out


def _passing(report: QualityReport) -> QualityReport:
    """Return a copy for one use, so that the spans of all channels are never held at once."""
    return copy(report)


def _marks_of(reports: list[QualityReport]) -> list[Marks]:
    return [own._marks or Marks.none(len(own.signal)) for own in reports]


def _standing(report: QualityReport) -> Marks:
    marks = report._span_marks or Marks.none(len(report.signal)).on(report._spans.edges)
    return marks._replace(usable=marks.usable * report._is_usable).merged()


def _voting_spans(report: QualityReport, marks: Marks) -> Spans:
    """Return a channel's spans, sure where they are marked usable and worthless where not."""
    spans, marks = cut_spans(report._model_spans(), marks)
    # A flat line has no beats to be sure of.
    least, most = _MARKED_CONFIDENCE * ((marks.usable == 1) & (spans.state < 0)), marks.usable != 0
    return spans._replace(
        quality=spans.quality.clip(least, most), confidence=spans.confidence.clip(least, most)
    )


def _best_of_each_window(reports: list[QualityReport], votes: Iterable[Spans]) -> Array:
    n_windows = len(reports[0]._prediction.proba)
    best, most = np.zeros(n_windows, np.int8), np.full(n_windows, -1.0)
    for channel, (report, spans) in enumerate(zip(reports, votes, strict=True)):
        proba = report._prediction.proba
        clean, failure = proba[:, [Label.CLEAN, Label.SENSOR_FAILURE]].T.astype(np.float32)
        firsts, edges = spans.runs(spans.window)
        quality = spans.totals(spans.quality, firsts) / np.diff(edges)
        # Among channels whose beats are all sure, the one that stays the cleanest is best.
        purity = clean - failure + quality
        score = quality + 0.05 * uniform_filter1d(purity, _STEADY_WINDOWS)
        score -= 0.2 * failure
        best[score > most], most = channel, np.maximum(score, most)
    return best


def _spliced(reports: list[QualityReport], best: Array) -> Prediction:
    """Return each window's results from its best channel, and the dropouts that all share."""
    first, columns = reports[0]._prediction, {}
    for name in "by_window", "motion":
        if (column := copy(getattr(first, name))) is not None:
            for channel, report in enumerate(reports):
                column[best == channel] = getattr(report._prediction, name)[best == channel]
        columns[name] = column

    runs = np.concatenate([report._prediction.invalid for report in reports])
    edges, places = np.unique(runs[:, :2], return_inverse=True)
    changes = np.zeros((len(edges), 2), np.intp)
    np.add.at(changes, (places.reshape(-1, 2), runs[:, 2:]), [1, -1])
    counts = changes.cumsum(axis=0)[:-1]
    kinds = np.where(counts[:, FLATLINE], FLATLINE, DROPOUT)
    invalid = np.column_stack([edges[:-1], edges[1:], kinds])[counts.sum(axis=1) == len(reports)]
    return first._replace(invalid=invalid, **columns)
