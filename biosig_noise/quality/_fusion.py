"""One series of beats from several simultaneous ones, each weighed by its confidence."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._parallel import kernel
from .._validation import Array, Floats, Indices, Modality
from ..model import Finding, long_gaps, sample_at
from ..preprocessing import merged, nearest, running_quantile
from ._confidence import confidence_steps
from ._prediction import THRESHOLD, Prediction
from ._verdicts import Verdicts

_SAME_BEAT = {"ecg": 0.12, "ppg": 0.15}  # seconds by which channels may differ, once aligned
_SAME_TIME = {"ecg": 0.012, "ppg": 0.04}  # seconds within which two timings are averaged
_IN_STEP = 0.05  # seconds from their lag, within which one heart keeps most beats of two channels
#: The seconds of lag that are common between two channels of one heart.
NEAR = 0.15
_LEAST_DISSENT = 0.5  # of the time that a channel is sure, for which another must be to oppose it
_OFFSET_BEATS = 30  # either way, that set one channel's lag behind another
_BLOCK_SECONDS, _MARGIN_SECONDS = 7200, 60  # in which all channels' beats are held at once
_LEAST_DOUBT = 1e-4
_SURE = 0.97
_BENEFIT = 0.05  # of evidence, by which a beat that no channel speaks against is kept


class Witness(NamedTuple):
    """One channel's beats, and its confidence at every moment. Times are seconds."""

    times: Floats
    peaks: Floats
    edges: Floats
    confidence: Array  # from each edge to the next; 0 in a gap that could hide a beat

    @classmethod
    def of(
        cls, prediction: Prediction, verdicts: Verdicts, fs: float, trust: Floats | None = None
    ) -> "Witness":
        """Take a channel's prediction. `trust` has a factor for each window's confidence."""
        gaps = long_gaps(prediction.invalid, fs).ravel()
        confidence = verdicts.confidence * (
            gaps.searchsorted(verdicts.edges[:-1], "right") % 2 == 0
        )
        confidence = confidence if trust is None else confidence * trust[verdicts.window]
        firsts, edges = verdicts.runs(confidence)
        return cls(prediction.times, prediction.peaks / fs, edges / fs, confidence[firsts])

    @property
    def sure_seconds(self) -> float:
        """For how long its beats are sure."""
        return float(np.diff(self.edges) @ (self.confidence >= THRESHOLD))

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
    witnesses: list[Witness],
    base: Prediction,
    fs: float,
    n_samples: int,
    modality: Modality,
    reference: int = 0,
    *,
    share_errors: bool = False,
) -> Fusion:
    """Return `base` with the beats that the channels agree on, and their intervals' confidence.

    They are aligned to the channel `reference`, by default the first. So are the `witnesses`, in
    place, since long ones of many channels would not fit twice. Channels that `share_errors` are
    weighed more cautiously.
    """
    main, is_one_heart = witnesses[reference], True
    for channel, own in enumerate(witnesses):
        if channel != reference:
            lag, is_steady = _lag(own, main)
            witnesses[channel], is_one_heart = own.moved(lag), is_one_heart and is_steady != 0
    if not is_one_heart:
        # Being the surer of its own heart does not make one of them right.
        witnesses = [own._replace(confidence=own.confidence.clip(0, _SURE)) for own in witnesses]
    reach = _SAME_BEAT[modality]
    candidates = _candidates(witnesses, reach)
    votes, total, moment, surest_times, delays = np.zeros((5, len(candidates)))
    most, source = np.full(len(candidates), -1.0), np.zeros(len(candidates), np.int8)
    source_beat = np.zeros(len(candidates), np.intp)
    for channel, own in enumerate(witnesses):
        found, beats, weights = _votes(own, candidates, reach)
        evidence = -_evidence(own.at(candidates))
        evidence[found] = weights
        votes += evidence
        is_surer = weights > most[found]
        found, beats = found[is_surer], beats[is_surer]
        most[found], source[found], source_beat[found] = weights[is_surer], channel, beats
        surest_times[found], delays[found] = own.times[beats], (own.peaks - own.times)[beats]
    for own in witnesses:
        found, beats, weights = _votes(own, candidates, reach)
        # Cubed and limited, so that a noisy channel adds no jitter to a clean one's times.
        shifts = own.times[beats] - surest_times[found]
        weights = weights**3 * (np.abs(shifts) <= _SAME_TIME[modality])
        total[found] += weights
        moment[found] += weights * shifts

    kept = np.flatnonzero(votes > 0)
    times = surest_times[kept] + moment[kept] / total[kept]
    is_apart = np.diff(times, prepend=-np.inf) > max(reach / 2, 3.4 / fs)
    is_apart &= (times > 0) & (times < (n_samples - 1) / fs)
    kept, times = kept[is_apart], times[is_apart]
    room = 0.7 * np.diff(times, append=(n_samples - 1) / fs)
    peaks = times + (np.clip(delays[kept], 0, room) if modality == "ppg" else 0)

    # A dropout of all channels, and each end, bounds an interval as a beat does.
    borders = np.unique([0, *merged(base.invalid).ravel(), n_samples]) / fs
    order = np.argsort(np.append(times, borders), kind="stable")
    knots, is_beat = np.append(times, borders)[order], order < len(times)
    opinions = (_opinion(channel, knots, is_beat, candidates[kept], reach) for channel in witnesses)
    confidence = _confidence(opinions, reference if share_errors else None)
    bounds = np.column_stack([knots[:-1], knots[1:]])
    motion = base.findings[:, Finding.MOTION].astype(np.float32)
    intervals = bounds, is_beat[1:-1], confidence
    steps, confidence = confidence_steps(*intervals, times, peaks, motion, fs, 0.0, 0, n_samples)
    fused = base._replace(
        steps=steps, confidence=confidence, times=times, peaks=sample_at(peaks, fs)
    )
    return Fusion(fused, source[kept], source_beat[kept])


def choose_reference(witnesses: list[Witness]) -> tuple[int, Array, list[int]]:
    """Return the surest channel that most others keep step with, and which channels do.

    Then the suspects: those that do not plainly show its beats, and so may show another heart.
    """
    evidence = [_evidence(own.confidence) @ np.diff(own.edges) for own in witnesses]
    ranking = np.argsort(np.negative(evidence), kind="stable").tolist()
    for reference in ranking:
        main = witnesses[reference]
        lags = [_lag(own, main) for own in witnesses]
        in_step = np.array([is_steady for _, is_steady in lags])
        # Channels that are seldom sure, such as three axes of a stride, cannot outvote a good one.
        dissent = [witnesses[i].sure_seconds for i in np.flatnonzero(in_step == 0)]
        if np.sum(in_step == 1) > sum(x >= _LEAST_DISSENT * main.sure_seconds for x in dissent):
            is_near = [np.abs(usual).max() <= NEAR for (_, usual), _ in lags]
            suspects = np.flatnonzero(~((in_step == 1) & is_near)).tolist()
            return reference, in_step != 0, suspects
    return ranking[0], np.ones(len(witnesses), bool), ranking[1:]


def beats_where_both_are_sure(one: Witness, other: Witness) -> tuple[Floats, Floats]:
    """Return the times of each channel's beats at which both channels are sure."""
    first, second = (
        x.times[np.minimum(one.at(x.times), other.at(x.times)) >= THRESHOLD] for x in (one, other)
    )
    return first, second


def usual_lag(lags: Floats) -> Floats:
    """Return the running median of one channel's lags behind another."""
    return running_quantile(lags, _OFFSET_BEATS, _OFFSET_BEATS, 0.5)


def _votes(own: Witness, marks: Floats, reach: float) -> tuple[Indices, Indices, Floats]:
    """Return the marks that a channel has a beat at, those beats, and their weights."""
    found, beats = _matches(own.times, marks, reach)
    return found, beats, _evidence(own.at(own.times[beats])) + _BENEFIT


def _evidence(confidence: Array) -> Floats:
    return -np.log(np.maximum(1 - confidence.astype(np.float64), _LEAST_DOUBT))


def _lag(own: Witness, reference: Witness) -> tuple[tuple[Floats, Floats], float]:
    """Return how much later than the reference a channel shows its beats, at some times.

    Then 1 if that lag is steady, 0 if not, and NaN if the two are seldom sure at once.
    """
    times, others = (x.times[x.at(x.times) >= THRESHOLD] for x in (own, reference))
    others, none = others[own.at(others) >= THRESHOLD], (np.zeros(1), np.zeros(1))
    found, beats = _matches(times, others, 0.4)
    if len(found) < 3:
        return none, np.nan
    lags = times[beats] - others[found]
    usual = usual_lag(lags)
    if np.sum(np.abs(lags - usual) < _IN_STEP) < len(others) / 2:
        return none, 0
    return (times[beats], usual), 1


def _matches(times: Floats, marks: Floats, reach: float) -> tuple[Indices, Indices]:
    """Return the marks and the times that are each other's nearest, within `reach`."""
    if not len(times) or not len(marks):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    beats, found = nearest(times, marks), np.arange(len(marks))
    is_match = (np.abs(times[beats] - marks) <= reach) & (nearest(marks, times)[beats] == found)
    return found[is_match], beats[is_match]


def _candidates(witnesses: list[Witness], reach: float) -> Floats:
    """Return the beats of all channels, but of those within `reach` only the surest."""
    last = max(own.times.max(initial=0) for own in witnesses)
    found = []
    for start in range(-_MARGIN_SECONDS, int(last) + 1, _BLOCK_SECONDS):
        bounds = start - _MARGIN_SECONDS, start + _BLOCK_SECONDS + _MARGIN_SECONDS
        parts = [own.times[slice(*own.times.searchsorted(bounds))] for own in witnesses]
        times = np.concatenate(parts)
        confidence = np.concatenate([own.at(x) for own, x in zip(witnesses, parts, strict=True)])
        order = np.argsort(times, kind="stable")
        kept = _suppress(times[order], np.argsort(-confidence[order], kind="stable"), reach)
        found.append(kept[(kept >= start) & (kept < start + _BLOCK_SECONDS)])
    return np.concatenate(found)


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


def _opinion(
    channel: Witness, knots: Floats, is_beat: Array, marks: Floats, reach: float
) -> tuple[Array, Array]:
    """Tell whether a channel shows each interval between `knots`, and its confidence there."""
    found, beats = _matches(channel.times, marks, reach)
    places, is_shown = knots.copy(), ~is_beat
    found = np.flatnonzero(is_beat)[found]
    places[found], is_shown[found] = channel.times[beats], True
    places = np.maximum.accumulate(places)
    times = channel.times
    n_between = times.searchsorted(places[1:]) - times.searchsorted(places[:-1], "right")
    return is_shown[:-1] & is_shown[1:] & (n_between <= 0), channel.least_between(places)


def _confidence(opinions: Iterable[tuple[Array, Array]], reference: int | None = None) -> Array:
    """Return for each interval its channels' weighted confidence, less what others hold against it.

    For one channel on each side, that is Bayes' rule with independent errors. But the lights of one
    PPG sensor share their errors: a stride that fools one is in all, and the surest of several is
    often just the one that it fooled most. Given the `reference` among such channels, the odds of
    an error are multiplied by 1 plus the number that show other beats. What the reference does not
    vouch for has them multiplied again, by the square of the number of channels with a signal.
    """
    weighted = support = opposition = n_against = n_voting = vouched = np.zeros(1)
    for channel, (agrees, confidence) in enumerate(opinions):
        evidence, has_signal = _evidence(confidence), confidence > 0
        weighted = weighted + evidence * agrees * confidence
        support, opposition = support + evidence * agrees, opposition + evidence * ~agrees
        if reference is not None:
            n_against, n_voting = n_against + (has_signal & ~agrees), n_voting + has_signal
            vouched = confidence * agrees if channel == reference else vouched
    # Not the highest, which among many doubtful channels would be high by chance.
    mean = weighted / np.maximum(support, _LEAST_DOUBT)
    joint = mean / (1 + np.expm1(opposition) * np.exp(-support))
    if reference is not None:
        joint = _doubted(joint, 1 + n_against)
        joint = np.maximum(np.minimum(joint, vouched), _doubted(joint, n_voting.clip(1) ** 2))
    return joint.astype(np.float32)


def _doubted(confidence: Floats, factor: Floats) -> Floats:
    """Return the confidence whose odds of an error are `factor` times as high."""
    return confidence / (confidence + factor * (1 - confidence))
