"""Running the network over a recording of any length, a bounded piece at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import expit, logit

from .._parallel import BLOCK_VALUES, map_blocks
from .._validation import Array, Floats, Indices
from ..io import Samples
from ..labels import CLASSES, Label
from ..model import (
    USABLE_LAYER,
    WINDOW_SECONDS,
    Finding,
    Inputs,
    Network,
    Outputs,
    count_windows,
    is_ppg_inverted,
    predict,
    sample_at,
    window_start,
)

Result = TypeVar("Result")

#: The lowest SQI that is usable by default.
THRESHOLD = 0.8
SHORTEST_SECONDS = 2.0
VENTRICULAR_FROM = 0.5  # the probability above which a rhythm counts as ventricular
CONTEXT_WINDOWS = 40  # either way; more context hardly changes a result

# Ten minutes. Pieces lie on a fixed grid, so the number of threads changes nothing.
_PIECE_WINDOWS = 1200
_LEAST_VALID_SECONDS = 1.0
_LEAST_HEART = 0.25
_BEAT_MARGIN = 0.02  # seconds beyond a beat that go with its more confident RR interval
# Seconds by which two pieces might differ on one beat: on its fiducial point, and on its peak.
_SAME_FIDUCIAL, _SAME_BEAT = 0.02, 0.13


def check_length(n_samples: int, fs: float) -> None:
    """Raise if a recording is too short to assess."""
    if n_samples < int(SHORTEST_SECONDS * fs):
        seconds = int(1000 * n_samples / fs) / 1000  # Rounded down, so that it stays too short.
        raise ValueError(
            f"A recording is too short to judge: {n_samples} samples are {seconds:g} s "
            f"at fs={fs:g} Hz, and at least {SHORTEST_SECONDS:g} s are needed. Check fs, and "
            "that time is the last axis."
        )


class Piece(NamedTuple):
    """Some windows of a recording, and the network's outputs for them and their context."""

    windows: range
    context: range
    outputs: Outputs
    is_inverted: bool

    @property
    def own(self) -> slice:
        """Where the windows lie in the outputs."""
        return slice(
            self.windows.start - self.context.start, self.windows.stop - self.context.start
        )


class Prediction(NamedTuple):
    """The network's outputs for a whole recording."""

    # A row for each window.
    proba: Array
    findings: Array  # probabilities
    powerline: Array
    saturation: Array
    # A row for each dropout or flatline: its start, stop and kind.
    invalid: Indices
    # A row for each RR interval: the sample from which its confidence holds.
    steps: Indices
    confidence: Array
    # A row for each beat.
    times: Floats
    peaks: Indices
    is_inverted: bool  # a PPG whose pulses point down
    # With an accelerometer, a row for each window: the movement in g, and how far the pulse only
    # follows it.
    motion: Array | None = None

    @classmethod
    def of(cls, piece: Piece, network: Network, fs: float, n_samples: int) -> Self:
        """Return the prediction for a piece's own windows."""
        outputs, own, origin = piece.outputs, piece.own, piece.context.start * WINDOW_SECONDS
        inputs = outputs.inputs
        proba, findings = _window_probabilities(outputs)
        first, end = (window_start(w, fs) for w in (piece.windows.start, piece.windows.stop))
        invalid = inputs.invalid.copy()
        invalid[:, :2] = np.minimum(np.maximum(invalid[:, :2], first), end)

        confidence, (times, peaks) = _confidence(outputs, network, findings), outputs.beats(network)
        at_beats = outputs.is_beat[:-1, 1]
        is_confident = (np.maximum(confidence[:-1], confidence[1:]) >= THRESHOLD)[at_beats]
        if USABLE_LAYER in network.layers:
            features = _usable_features(outputs, confidence)
            confidence = expit(features[:, 0] + network(USABLE_LAYER, features, 1)[:, 0])
            # However lenient the marks, what has no heartbeat stays unusable.
            heart = _interval_means(findings[:, Finding.HEART], outputs)
            confidence = np.minimum(confidence, heart / _LEAST_HEART)
        changes = confidence_steps(outputs.bounds, at_beats, confidence, times, peaks, findings, fs)
        steps = sample_at(origin + changes, fs)
        is_own = np.append(steps[1:], end) > np.maximum(steps, first)
        is_own &= steps < min(end, n_samples)

        # A ventricular rhythm that shows no single beats gives none.
        ventricular = findings[:, Finding.VENTRICULAR][(times / WINDOW_SECONDS).astype(np.intp)]
        times, samples = origin + times, sample_at(origin + peaks, fs)
        is_kept = (
            (is_confident | (ventricular <= VENTRICULAR_FROM))
            & (samples >= 0)
            & (samples < n_samples)
        )
        fiducials = origin + outputs.fiducials
        is_kept &= (fiducials > first / fs - _SAME_FIDUCIAL) & (
            fiducials < end / fs + _SAME_FIDUCIAL
        )
        return cls(
            proba[own].copy(),
            findings[own].copy(),
            inputs.powerline[own].copy(),
            inputs.saturation[own].copy(),
            invalid[invalid[:, 0] < invalid[:, 1]],
            np.maximum(steps[is_own], first),
            confidence[is_own],
            times[is_kept],
            samples[is_kept],
            piece.is_inverted,
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Return the predictions of consecutive pieces as one."""
        if len(parts) == 1:
            return parts[0]
        columns: list[Any] = [*map(np.concatenate, zip(*(x[:-2] for x in parts), strict=True))]
        whole = cls._make([*columns, parts[0].is_inverted, None])
        is_new = np.diff(whole.times, prepend=-np.inf) > _SAME_BEAT
        is_new |= ~np.isin(np.arange(len(is_new)), np.cumsum([len(part.times) for part in parts]))
        return whole._replace(times=whole.times[is_new], peaks=whole.peaks[is_new])


def predict_recording(
    signal: Samples,
    fs: float,
    network: Network,
    n_jobs: int | None,
    is_inverted: bool | None = None,
) -> Prediction:
    """Predict every window and beat of a one-channel recording."""
    work = partial(Prediction.of, network=network, fs=fs, n_samples=len(signal))
    return Prediction.joined(map_pieces(work, signal, fs, network, n_jobs, is_inverted))


def map_pieces(
    work: Callable[[Piece], Result],
    signal: Samples,
    fs: float,
    network: Network,
    n_jobs: int | None,
    is_inverted: bool | None = None,
) -> list[Result]:
    """Apply `work` to each piece of a recording, and return the results in order."""
    n_windows = count_windows(len(signal), fs)
    if is_inverted is None:
        is_inverted = network.modality == "ppg" and is_ppg_inverted(signal, fs, network)
    firsts = range(0, n_windows, _PIECE_WINDOWS)
    results: dict[int, Result] = {}

    def run(block: slice) -> None:
        first = firsts[block.start]
        windows = range(first, min(first + _PIECE_WINDOWS, n_windows))
        context = with_context(windows, n_windows)
        outputs = predict(network, Inputs.of(signal, fs, context, network.config), is_inverted)
        results[first] = work(Piece(windows, context, outputs, is_inverted))

    map_blocks(run, len(firsts), BLOCK_VALUES, n_jobs)
    return [results[first] for first in firsts]


def with_context(windows: range, horizon: int) -> range:
    """Return these windows with their context on both sides, up to the window `horizon`."""
    first, stop = windows.start - CONTEXT_WINDOWS, windows.stop + CONTEXT_WINDOWS
    return range(max(first, 0), min(stop, horizon))


def _window_probabilities(outputs: Outputs) -> tuple[Array, Array]:
    """Return the probabilities of the classes, and those of the findings."""
    proba = np.exp(outputs.classes - outputs.classes.max(axis=1, keepdims=True))
    proba /= proba.sum(axis=1, keepdims=True)
    findings, valid = expit(outputs.findings), outputs.inputs.valid
    # A fragment between gaps is too short to show a heartbeat.
    nearby = np.convolve(valid, np.full(7, WINDOW_SECONDS))[3:-3]
    is_invalid = (valid == 0) | (nearby < _LEAST_VALID_SECONDS)
    proba[is_invalid], findings[is_invalid] = np.equal(CLASSES, Label.SENSOR_FAILURE), 0
    for finding in Finding.HEART, Finding.VENTRICULAR:
        findings[:, finding] = np.minimum(findings[:, finding], 1 - proba[:, Label.SENSOR_FAILURE])
    return proba, findings


def usable_features(outputs: Outputs, network: Network) -> tuple[Array, Array]:
    """Return each RR interval's features for learning from marks, and whether marks can move it."""
    findings = _window_probabilities(outputs)[1]
    is_adaptable = _interval_means(findings[:, Finding.VENTRICULAR], outputs) <= VENTRICULAR_FROM
    features = _usable_features(outputs, _confidence(outputs, network, findings))
    return features, is_adaptable & outputs.inputs.valid.any()


def _usable_features(outputs: Outputs, confidence: Array) -> Array:
    """Return the logit of the confidence, its means over 5 and 13 intervals, and the embedding."""
    logits = logit(confidence.clip(1e-3, 1 - 1e-4))
    nearby = [uniform_filter1d(logits, size, mode="nearest") for size in (5, 13)]
    embedding = [_interval_means(column, outputs) for column in np.maximum(outputs.embedding, 0).T]
    return np.column_stack([logits, *nearby, *embedding])


def _confidence(outputs: Outputs, network: Network, findings: Array) -> Array:
    """Return the probability that each RR interval is correct, and is a heart's."""
    heart = _interval_means(findings[:, Finding.HEART], outputs)
    return np.minimum(outputs.confidence(network), heart)


def _interval_means(values: Array, outputs: Outputs) -> Array:
    """Return for each interval the mean of a value per window."""
    borders = np.arange(len(values) + 1) * WINDOW_SECONDS
    start, end = np.interp(outputs.bounds, borders, np.append(0, values.cumsum(dtype=float))).T
    lengths = outputs.bounds[:, 1] - outputs.bounds[:, 0]
    return ((end - start) * WINDOW_SECONDS / lengths).astype(np.float32)


def confidence_steps(
    bounds: Floats,
    at_beats: Array,
    confidence: Array,
    times: Floats,
    peaks: Floats,
    findings: Array,
    fs: float,
) -> Floats:
    """Return from which second on each RR interval's confidence holds.

    `at_beats` marks the intervals that a beat parts from the next. A beat and its peak go with the
    more confident of the two, so that one is usable whole. So do all its waves, where the windows'
    `findings` show no motion beside it: a pulse is good signal, even if the next one is in doubt.
    """
    starts, ends = bounds.T.copy()
    motion = maximum_filter1d(findings[:, Finding.MOTION], 3)
    is_clear = motion.take((times / WINDOW_SECONDS).astype(np.intp), mode="clip") < 0.5
    margin = max(_BEAT_MARGIN, 1 / fs)
    ends[:-1][at_beats] = starts[1:][at_beats] = times
    lengths = ends - starts
    before, after = lengths[:-1][at_beats], lengths[1:][at_beats]
    goes_back = (confidence[:-1] >= confidence[1:])[at_beats]
    # A beat's waves fill a fifth of its confident interval before it, and half of that after it.
    usual = np.minimum(np.where(goes_back, before, after), 1.0) * is_clear
    later = np.maximum(np.maximum(times, peaks) + margin + 1 / fs, times + 0.5 * usual)
    earlier = np.minimum(np.minimum(times, peaks) - margin, times - 0.2 * usual)
    later, earlier = (
        np.minimum(later, times + 0.75 * after),
        np.maximum(earlier, times - 0.2 * before),
    )
    steps = (ends[:-1] + starts[1:]) / 2  # in the middle of a gap
    steps[at_beats] = np.where(goes_back, later, earlier)
    return np.append(0.0, steps)
