"""Several channels as one: the beats that they agree on, and the best channel of each window."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from .._validation import Array, Indices
from ..io import Samples, take
from ..labels import Grade, Label
from ..model import WINDOW_SECONDS
from ..preprocessing import DROPOUT, FLATLINE
from ._corrections import Marks, differing_marks
from ._fusion import Witness, choose_reference, fuse_beats
from ._one_heart import check_one_heart
from ._prediction import THRESHOLD, Prediction
from ._report import QualityReport
from ._verdicts import Verdicts

_STEADY_WINDOWS = 21  # over which a channel must be better, to take over from one as good
_MARKED_CONFIDENCE = 0.999  # in the vote, of a channel that the user calls usable
_MOST_KEPT_WINDOWS = 100_000  # of all channels together, whose verdicts take about 4 MB


class Vote(NamedTuple):
    """What several channels say together. A channel is given by its index."""

    prediction: Prediction
    reference: int  # the channel that the beats are aligned to
    in_step: Array  # for each channel, whether it has a vote
    best: Array  # for each window, the best channel
    source: Array  # for each beat, the channel that is surest of it
    source_beat: Indices  # and its place among that channel's beats

    @classmethod
    def of(cls, reports: list[QualityReport]) -> Self:
        """Hold the vote, or raise if the channels plainly show different hearts."""
        fs, has_marks = reports[0].fs, any(report._marks for report in reports)
        # The model alone chooses the reference, so that a mark moves no beat elsewhere.
        unmarked = [report._uncorrected() for report in reports] if has_marks else reports
        beats = [Witness.of(x._prediction, x._verdicts, fs) for x in one_by_one(unmarked)]
        reference, in_step, suspects = choose_reference(beats)
        check_one_heart(unmarked, beats, reference, suspects)
        voters = np.flatnonzero(in_step).astype(np.int8)
        voting, beats = [unmarked[i] for i in voters], [beats[i] for i in voters]
        tables: Iterable[Verdicts] = (report._verdicts for report in one_by_one(voting))
        if has_marks:
            marks = differing_marks([marks_of(reports[i]) for i in voters])
            tables = list(map(_weighted_by_marks, tables, marks))
            beats = [Witness.of(verdicts.prediction, verdicts, fs) for verdicts in tables]
        best, main = _best_of_each_window(tables), reports[reference]
        base = _spliced([report._prediction for report in voting], best)
        place = voters.tolist().index(reference)
        n_samples, is_ppg = len(main.signal), main.modality == "ppg"
        fused = fuse_beats(beats, base, fs, n_samples, main.modality, place, share_errors=is_ppg)
        sources = voters[fused.source], fused.source_beat
        return cls(fused.prediction, reference, in_step, voters[best], *sources)


@dataclass
class BestSignal:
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
            values = take(self.signals[channel], samples.start, samples.stop)
            np.copyto(out, values, where=best == channel)
        return out


def one_by_one(reports: list[QualityReport]) -> Iterator[QualityReport]:
    """Yield the reports. Long ones come as copies, so that their verdicts are not all kept."""
    is_long = len(reports) * len(reports[0]._prediction.proba) > _MOST_KEPT_WINDOWS
    return map(copy, reports) if is_long else iter(reports)


def marks_of(report: QualityReport) -> Marks:
    """Return a channel's marks, which are blank if it has none."""
    return report._marks or Marks.none(len(report.signal))


def _weighted_by_marks(verdicts: Verdicts, marks: Marks) -> Verdicts:
    """Make a channel sure where it is marked usable, and worthless where it is marked unusable."""
    marked = verdicts.with_marks(marks)
    # A flat line has no beats to be sure of.
    least = _MARKED_CONFIDENCE * ((marked.marked_usable == 1) & (marked.state < 0))
    quality, confidence = (
        column.clip(least, marked.marked_usable != 0)
        for column in (marked.quality, marked.confidence)
    )
    return replace(marked, quality=quality, confidence=confidence)


def _best_of_each_window(channels: Iterable[Verdicts]) -> Array:
    best: Array = np.zeros(1, np.int8)
    most: Array = np.full(1, -np.inf)
    for channel, verdicts in enumerate(channels):
        score = _window_scores(verdicts)
        best, most = np.where(score > most, np.int8(channel), best), np.maximum(score, most)
    return best


def _window_scores(verdicts: Verdicts) -> Array:
    """Return how good a channel is in each window: whether it is readable, then its SQI."""
    proba = verdicts.prediction.proba
    clean, failure = proba[:, [Label.CLEAN, Label.SENSOR_FAILURE]].T.astype(np.float32)
    firsts, edges = verdicts.runs(verdicts.window)
    quality = verdicts.totals(verdicts.quality, firsts) / np.diff(edges)
    # Among channels whose beats are all sure, the one that stays the cleanest is best.
    purity = uniform_filter1d(clean - failure + quality, _STEADY_WINDOWS)
    # At the default threshold, so that another threshold changes no label and no SNR.
    is_readable = replace(verdicts, threshold=THRESHOLD).grade == Grade.READABLE
    return 2 * np.logical_or.reduceat(is_readable, firsts) + quality + 0.05 * purity - 0.2 * failure


def _spliced(channels: list[Prediction], best: Array) -> Prediction:
    """Return each window's results from its best channel, and the dropouts that all share."""
    first, columns = channels[0], {}
    for name in "by_window", "motion":
        if (column := copy(getattr(first, name))) is not None:
            for channel, prediction in enumerate(channels):
                column[best == channel] = getattr(prediction, name)[best == channel]
        columns[name] = column

    runs = np.concatenate([prediction.invalid for prediction in channels])
    edges, places = np.unique(runs[:, :2], return_inverse=True)
    changes = np.zeros((len(edges), 2), np.intp)
    np.add.at(changes, (places.reshape(-1, 2), runs[:, 2:]), [1, -1])
    counts = changes.cumsum(axis=0)[:-1]
    kinds = np.where(counts[:, FLATLINE], FLATLINE, DROPOUT)
    invalid = np.column_stack([edges[:-1], edges[1:], kinds])[counts.sum(axis=1) == len(channels)]
    return first._replace(invalid=invalid, **columns)
