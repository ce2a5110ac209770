"""What is kept of the network's outputs: a row for each window, RR interval and beat."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from .._parallel import kernel
from .._validation import Array, Floats, Indices
from ..labels import CLASSES
from ..model import (
    WINDOW_SECONDS,
    Finding,
    Network,
    Noise,
    Outputs,
    window_start,
)
from ._confidence import (
    VENTRICULAR_FROM,
    adapted_confidence,
    confidence_steps,
    shipped_confidence,
    window_probabilities,
)

#: The lowest SQI that is usable by default.
THRESHOLD = 0.8
SHORTEST_SECONDS = 2.0

_N_FINDINGS = int(Finding.HEART)  # those from this one on have done their work by now
_N_PRESENT = int(Noise.POWERLINE)  # a reason measures the hum itself
# Where each part of a window's row lies.
_WIDTHS = len(CLASSES), _N_FINDINGS, _N_PRESENT, len(Noise), 3, 1, 1
_PROBA, _FINDINGS, _PRESENCE, _SNR, _POWERLINE, _CLIPPING, _SETTLING = (
    slice(*ends) for ends in pairwise(accumulate(_WIDTHS, initial=0))
)
N_WINDOW_COLUMNS = sum(_WIDTHS)
_MOTION, _VENTRICULAR = int(Finding.MOTION), int(Finding.VENTRICULAR)
_SAME_FIDUCIAL = 0.02  # seconds by which two pieces might differ on one beat's fiducial point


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

    @property
    def own(self) -> slice:
        """Where the windows lie in the outputs."""
        return slice(
            self.windows.start - self.context.start, self.windows.stop - self.context.start
        )


class Prediction(NamedTuple):
    """The network's outputs for a whole recording."""

    # The properties below, side by side. It is most of a long report, so in half precision.
    by_window: Array
    # A row for each dropout or flatline: its start, stop and kind.
    invalid: Indices
    # A row for each RR interval: the sample from which its confidence holds.
    steps: Indices
    confidence: Array
    # A row for each beat.
    times: Floats
    peaks: Indices
    is_inverted: bool  # a PPG whose pulses point down
    # With an accelerometer, a row for each window: the movement in g, how far the pulse only
    # follows it, and 1 if the beats were recovered from under it.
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
        intervals, motion = (outputs.bounds, at_beats, confidence), findings[:, _MOTION].copy()
        steps, confidence = confidence_steps(
            *intervals, times, peaks, motion, fs, origin, first, min(end, n_samples)
        )

        beats = times, peaks, outputs.fiducials, at_beats, shipped, findings
        seconds, samples = _own_beats(*beats, fs, origin, first, end, n_samples)
        presence = expit(outputs.presence[:, :_N_PRESENT])
        columns = [proba, findings[:, :_N_FINDINGS], presence, outputs.snr]
        columns += [inputs.powerline, outputs.bent_waves(network)]
        # Adding 0.5 and taking it off turns tiny values into 0. They would slow the cast down.
        by_window = (np.concatenate(columns, axis=1)[own] + 0.5 - 0.5).astype(np.float16)
        rest = invalid.copy(), steps, confidence, seconds, samples, outputs.is_inverted
        return cls(by_window, *rest)

    @property
    def proba(self) -> Array:
        """Each window's probabilities of the classes."""
        return self.by_window[:, _PROBA]

    @property
    def findings(self) -> Array:
        """Each window's probabilities of the findings."""
        return self.by_window[:, _FINDINGS]

    @property
    def snr(self) -> Array:
        """Each window's SNR against each `Noise`, in dB."""
        return self.by_window[:, _SNR]

    @property
    def presence(self) -> Array:
        """Each window's probabilities that each `Noise` but hum is over its limit."""
        return self.by_window[:, _PRESENCE]

    @property
    def is_quiet(self) -> Array:
        """Whether each window's noise is low enough to measure the waves."""
        return self.presence[:, Noise.ALL] <= 0.5

    @property
    def powerline(self) -> Array:
        """As in `Inputs`."""
        return self.by_window[:, _POWERLINE]

    @property
    def clipping(self) -> Array:
        """1 for each window of a beat whose top is cut off, and otherwise 0."""
        return self.by_window[:, _CLIPPING.start]

    @property
    def settling(self) -> Array:
        """1 for each window that lies beside an overload, and otherwise 0."""
        return self.by_window[:, _SETTLING.start]


@kernel
def _own_beats(
    times: Floats,
    peaks: Floats,
    fiducials: Floats,
    at_beats: Array,
    confidence: Array,
    findings: Array,
    fs: float,
    origin: float,
    first: int,
    end: int,
    n_samples: int,
) -> tuple[Floats, Indices]:
    """Return the recording's seconds and samples of the beats from sample `first` to `end`."""
    seconds, samples = np.empty(len(times)), np.empty(len(times), np.intp)
    earliest, latest = first / fs - _SAME_FIDUCIAL, end / fs + _SAME_FIDUCIAL
    beat = n = 0
    for k in range(len(at_beats)):
        if at_beats[k]:
            sample = math.floor((origin + peaks[beat]) * fs + 0.5)
            is_own = earliest < origin + fiducials[beat] < latest and 0 <= sample < n_samples
            # A ventricular rhythm that shows no single beats gives none.
            ventricular = findings[int(times[beat] / WINDOW_SECONDS), _VENTRICULAR]
            is_sure = max(confidence[k], confidence[k + 1]) >= THRESHOLD
            seconds[n], samples[n] = origin + times[beat], sample
            n += is_own and (is_sure or ventricular <= VENTRICULAR_FROM)
            beat += 1
    return seconds[:n], samples[:n]
