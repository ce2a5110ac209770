"""Running the network over a recording of any length, a bounded piece at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from .._parallel import map_each
from .._validation import Array, Floats, Indices
from ..io import Samples, Signal
from ..labels import CLASSES
from ..model import (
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
from ._confidence import (
    VENTRICULAR_FROM,
    adapted_confidence,
    confidence_steps,
    shipped_confidence,
    window_probabilities,
)

Result = TypeVar("Result")

#: The lowest SQI that is usable by default.
THRESHOLD = 0.8
SHORTEST_SECONDS = 2.0
CONTEXT_WINDOWS = 40  # either way; more context hardly changes a result

# Ten minutes. Pieces lie on a fixed grid, so the number of threads changes nothing.
_PIECE_WINDOWS = 1200
_WINDOW_SHAPES = (len(CLASSES),), (len(Finding),), (3,), ()  # of a `Prediction`'s first fields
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
        proba, findings = window_probabilities(outputs)
        first, end = window_start(piece.windows.start, fs), window_start(piece.windows.stop, fs)
        if len(invalid := inputs.invalid):
            invalid = np.column_stack([invalid[:, :2].clip(first, end), invalid[:, 2]])
            invalid = invalid[invalid[:, 0] < invalid[:, 1]]

        times, peaks = outputs.beats(network)
        at_beats = outputs.is_beat[:-1, 1].copy()
        shipped = shipped_confidence(outputs, network, findings)
        confidence = adapted_confidence(outputs, network, findings, shipped)
        changes = confidence_steps(outputs.bounds, at_beats, confidence, times, peaks, findings, fs)
        steps = np.maximum(sample_at(origin + changes, fs), first)
        is_own = steps < min(end, n_samples)
        is_own[:-1] &= steps[1:] > steps[:-1]

        # A ventricular rhythm that shows no single beats gives none.
        is_kept = (np.maximum(shipped[:-1], shipped[1:]) >= THRESHOLD)[at_beats]
        ventricular = findings[:, Finding.VENTRICULAR][(times / WINDOW_SECONDS).astype(np.intp)]
        is_kept |= ventricular <= VENTRICULAR_FROM
        samples, fiducials = sample_at(origin + peaks, fs), origin + outputs.fiducials
        is_kept &= (samples >= 0) & (samples < n_samples)
        is_kept &= (fiducials > first / fs - _SAME_FIDUCIAL) & (
            fiducials < end / fs + _SAME_FIDUCIAL
        )
        return cls(
            proba[own],
            findings[own],
            inputs.powerline[own],
            inputs.saturation[own],
            invalid.copy(),
            steps[is_own],
            confidence[is_own],
            origin + times[is_kept],
            samples[is_kept],
            piece.is_inverted,
        )


def predict_recording(
    signal: Samples,
    fs: float,
    network: Network,
    n_jobs: int | None,
    is_inverted: bool | None = None,
) -> Prediction:
    """Predict every window and beat of a one-channel recording."""
    n_windows = count_windows(len(signal), fs)
    # Filled as the pieces come, since joining a week's would hold them twice.
    by_window = [np.empty((n_windows, *shape), np.float32) for shape in _WINDOW_SHAPES]

    def work(piece: Piece) -> Prediction:
        part, own = Prediction.of(piece, network, fs, len(signal)), piece.windows
        for whole, values in zip(by_window, part, strict=False):
            whole[own.start : own.stop] = values
        columns: list[Any] = [*by_window, *part[len(by_window) :]]
        return Prediction._make(columns)

    first, *others = parts = map_pieces(work, signal, fs, network, n_jobs, is_inverted)
    if not others:
        return first
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("invalid", "steps", "confidence", "times", "peaks")
    }
    is_new = np.diff(joined["times"], prepend=-np.inf) > _SAME_BEAT
    is_new |= ~np.isin(np.arange(len(is_new)), np.cumsum([len(part.times) for part in parts]))
    return first._replace(**joined | {name: joined[name][is_new] for name in ("times", "peaks")})


def map_signals(
    work: Callable[[Signal, int | None], Result], signals: list[Signal], n_jobs: int | None
) -> list[Result]:
    """Return ``work(signal, n_jobs)`` for each. Short ones share the threads among them."""
    short = [
        place
        for place, own in enumerate(signals)
        if len(own.samples) <= 2 * _PIECE_WINDOWS * WINDOW_SECONDS * own.fs and len(signals) > 1
    ]
    done = dict(zip(short, map_each(lambda i: work(signals[i], 1), short, n_jobs), strict=True))
    return [done[i] if i in done else work(own, n_jobs) for i, own in enumerate(signals)]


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

    def run(first: int) -> Result:
        windows = range(first, min(first + _PIECE_WINDOWS, n_windows))
        context = range(
            max(first - CONTEXT_WINDOWS, 0), min(windows.stop + CONTEXT_WINDOWS, n_windows)
        )
        outputs = predict(network, Inputs.of(signal, fs, context, network.config), is_inverted)
        return work(Piece(windows, context, outputs, is_inverted))

    return map_each(run, range(0, n_windows, _PIECE_WINDOWS), n_jobs)
