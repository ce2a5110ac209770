"""One series of beats from several simultaneous ones, each weighed by its confidence."""

from typing import NamedTuple

import numpy as np

from .._parallel import kernel
from .._validation import Array, Floats, Indices, Modality
from ..model import sample_at
from ..preprocessing import merged, nearest, running_quantile
from ._prediction import THRESHOLD, Prediction, confidence_steps
from ._spans import Spans

_SAME_BEAT = {"ecg": 0.12, "ppg": 0.15}  # seconds by which channels may differ, once aligned
_OFFSET_BEATS = 30  # either way, that set one channel's lag behind another
_LEAST_DOUBT = 1e-4
_BENEFIT = 0.05  # of evidence, by which a beat that no channel speaks against is kept


class Witness(NamedTuple):
    """One channel's beats, and its confidence at every moment. Times are seconds."""

    times: Floats
    peaks: Floats
    edges: Floats
    confidence: Array  # from each edge to the next; 0 in dropouts and flatlines

    @classmethod
    def of(cls, prediction: Prediction, spans: Spans, fs: float) -> "Witness":
        """Take a channel's prediction."""
        confidence = spans.confidence * (spans.state < 0)
        return cls(prediction.times, prediction.peaks / fs, spans.edges / fs, confidence)

    def at(self, times: Floats) -> Array:
        """Return the confidence at some times. At a beat it is that of its better interval."""
        spans = self.edges.searchsorted(times, side="right") - 1
        return self.confidence.take(spans, mode="clip")

    def least_between(self, times: Floats) -> Array:
        """Return the lowest confidence from each of some rising times to the next."""
        first = (self.edges.searchsorted(times + 1e-9) - 1).clip(0, len(self.confidence) - 1)
        return np.minimum(
            np.minimum.reduceat(self.confidence, first)[:-1], self.at(times[1:] - 1e-9)
        )

    def moved(self, lag: tuple[Floats, Floats]) -> "Witness":
        """Take off a lag, which is given at some times."""
        times, peaks, edges = (x - np.interp(x, *lag) for x in self[:3])
        return Witness(times, peaks, np.maximum.accumulate(edges), self.confidence)


class Fusion(NamedTuple):
    """The beats of all channels together."""

    prediction: Prediction
    source: Array  # for each beat, the channel that is surest of it
    source_beat: Indices  # and its place among that channel's beats


def fuse_beats(
    witnesses: list[Witness], base: Prediction, fs: float, n_samples: int, modality: Modality
) -> Fusion:
    """Return `base` with the beats that the channels agree on, and their intervals' confidence.

    The channels are aligned to the first of them that is the surest of its beats.
    """
    reference = witnesses[surest(witnesses)]
    witnesses = [own.moved(_lag(own, reference)) for own in witnesses]
    reach = _SAME_BEAT[modality]
    candidates = _candidates(witnesses, reach)
    votes, total, moment = np.zeros((3, len(candidates)))
    most, source = np.full(len(candidates), -1.0), np.zeros(len(candidates), np.int8)
    source_beat, delays = np.zeros(len(candidates), np.intp), np.zeros(len(candidates))
    for channel, own in enumerate(witnesses):
        found, beats = _matches(own.times, candidates, reach)
        evidence = -_evidence(own.at(candidates))
        evidence[found] = weights = _evidence(own.at(own.times[beats])) + _BENEFIT
        votes += evidence
        # Cubed, so that a noisy channel adds no jitter to a clean one's times.
        total[found] += weights**3
        moment[found] += weights**3 * own.times[beats]
        is_surer = weights > most[found]
        found, beats = found[is_surer], beats[is_surer]
        most[found], source[found], source_beat[found] = weights[is_surer], channel, beats
        delays[found] = (own.peaks - own.times)[beats]

    kept = np.flatnonzero(votes > 0)
    times = moment[kept] / total[kept]
    is_apart = np.diff(times, prepend=-np.inf) > max(reach / 2, 3.4 / fs)
    is_apart &= (times > 0) & (times < (n_samples - 1) / fs)
    kept, times = kept[is_apart], times[is_apart]
    room = 0.7 * np.diff(times, append=(n_samples - 1) / fs)
    peaks = times + (np.clip(delays[kept], 0, room) if modality == "ppg" else 0)

    # A dropout of all channels, and each end, bounds an interval as a beat does.
    borders = np.unique([0, *merged(base.invalid).ravel(), n_samples]) / fs
    order = np.argsort(np.append(times, borders), kind="stable")
    knots, is_beat = np.append(times, borders)[order], order < len(times)
    confidence = _confidence(witnesses, knots, is_beat, candidates[kept], reach)
    bounds = np.column_stack([knots[:-1], knots[1:]])
    changes = confidence_steps(bounds, is_beat[1:-1], confidence, times, peaks, base.findings, fs)
    steps = sample_at(changes, fs)
    is_used = steps < np.append(steps[1:], n_samples)
    fused = base._replace(
        steps=steps[is_used],
        confidence=confidence[is_used],
        times=times,
        peaks=sample_at(peaks, fs),
    )
    return Fusion(fused, source[kept], source_beat[kept])


def surest(witnesses: list[Witness]) -> int:
    """Return the channel with the most evidence for its beats over the whole recording."""
    return int(np.argmax([_evidence(own.confidence) @ np.diff(own.edges) for own in witnesses]))


def _evidence(confidence: Array) -> Floats:
    return -np.log(np.maximum(1 - confidence.astype(np.float64), _LEAST_DOUBT))


def _lag(own: Witness, reference: Witness) -> tuple[Floats, Floats]:
    """Return some times, and how much later than the reference a channel shows its beats there."""
    times, others = (x.times[x.at(x.times) >= THRESHOLD] for x in (own, reference))
    found, beats = _matches(times, others, 0.4)
    if len(found) < 3:
        return np.zeros(1), np.zeros(1)
    lags = running_quantile(times[beats] - others[found], _OFFSET_BEATS, _OFFSET_BEATS, 0.5)
    return times[beats], lags


def _matches(times: Floats, marks: Floats, reach: float) -> tuple[Indices, Indices]:
    """Return the marks and the times that are each other's nearest, within `reach`."""
    if not len(times) or not len(marks):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    beats, found = nearest(times, marks), np.arange(len(marks))
    is_match = (np.abs(times[beats] - marks) <= reach) & (nearest(marks, times)[beats] == found)
    return found[is_match], beats[is_match]


def _candidates(witnesses: list[Witness], reach: float) -> Floats:
    """Return the beats of all channels, but of those within `reach` only the surest."""
    times = np.concatenate([own.times for own in witnesses])
    confidence = np.concatenate([own.at(own.times) for own in witnesses])
    order = np.argsort(times, kind="stable")
    return _suppress(times[order], np.argsort(-confidence[order], kind="stable"), reach)


@kernel
def _suppress(times: Floats, ranking: Indices, reach: float) -> Floats:
    is_kept = np.ones(len(times), np.bool_)
    for best in ranking:
        if is_kept[best]:
            for step in (-1, 1):
                other = best + step
                while 0 <= other < len(times) and abs(times[other] - times[best]) <= reach:
                    is_kept[other] = False
                    other += step
    return times[is_kept]


def _confidence(
    witnesses: list[Witness], knots: Floats, is_beat: Array, marks: Floats, reach: float
) -> Array:
    """Return for each interval its channels' weighted confidence, less what others hold against it.

    For one channel on each side, that is Bayes' rule with independent errors.
    """
    weighted, support, opposition = np.zeros((3, len(knots) - 1))
    for own in witnesses:
        found, beats = _matches(own.times, marks, reach)
        places, is_shown = knots.copy(), ~is_beat
        found = np.flatnonzero(is_beat)[found]
        places[found], is_shown[found] = own.times[beats], True
        places = np.maximum.accumulate(places)
        between = own.times.searchsorted(places[1:]) - own.times.searchsorted(places[:-1], "right")
        agrees = is_shown[:-1] & is_shown[1:] & (between <= 0)
        confidence = own.least_between(places)
        weighted += _evidence(confidence) * agrees * confidence
        support += _evidence(confidence) * agrees
        opposition += _evidence(confidence) * ~agrees
    # Not the highest, which among many doubtful channels would be high by chance.
    mean = weighted / np.maximum(support, _LEAST_DOUBT)
    return (mean / (1 + np.expm1(opposition) * np.exp(-support))).astype(np.float32)
