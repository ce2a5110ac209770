"""Running the network over a recording of any length, a bounded piece at a time."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.ndimage import convolve1d
from scipy.special import expit, softmax

from .._kernels.pieces import Samples
from .._kernels.threads import BLOCK_VALUES, map_blocks
from .._validation import Array, Indices, Modality
from ..labels import Label
from ._designs import DESIGNS
from ._evidence import NEAR_WINDOWS, PAST_WINDOWS, Evidence, gather_evidence
from ._network import DILATIONS, N_CLASSES, Network
from ._stretch import WINDOW_SECONDS, Stretch, count_windows, window_start

Result = TypeVar("Result")

# Ten minutes. Pieces lie on a fixed grid, so the number of threads changes nothing.
_PIECE_WINDOWS = 1200
_REACH = sum(DILATIONS) + 16  # of the network, and of the filters and searches beneath it
HISTORY_WINDOWS = PAST_WINDOWS + _REACH
FUTURE_WINDOWS = NEAR_WINDOWS + _REACH
_LEAST_LIVING_SECONDS = 1.0


class Judgement(NamedTuple):
    """What is known of a recording. All but `dead` have a row for each window."""

    proba: Array  # of each class
    quality: Array
    noises: Array  # the chances of jolts, wander and muscle noise, whichever dominates
    hum: Array
    clipping: Array
    dead: Indices  # start, stop and kind of each missing or held run


class Piece(NamedTuple):
    """Some windows with their surroundings, as the network has seen them."""

    windows: range
    own: slice  # where those windows lie in the arrays
    stretch: Stretch
    evidence: Evidence
    hidden: Array


def see(
    signal: Samples, fs: float, modality: Modality, network: Network, windows: range, horizon: int
) -> Piece:
    """Run the network over some windows and their surroundings, up to the window `horizon`."""
    seen = range(
        max(windows.start - HISTORY_WINDOWS, 0), min(windows.stop + FUTURE_WINDOWS, horizon)
    )
    stretch = Stretch.of(signal, fs, seen)
    evidence = gather_evidence(stretch, DESIGNS[modality])
    hidden = network.hidden(evidence.features, evidence.present > 0)
    own = slice(windows.start - seen.start, windows.stop - seen.start)
    return Piece(windows, own, stretch, evidence, hidden)


def map_pieces(
    work: Callable[[Piece], Result],
    signal: Samples,
    fs: float,
    modality: Modality,
    network: Network,
    n_jobs: int | None,
) -> list[Result]:
    """Return what `work` makes of each piece of a recording, in order."""
    n_windows = count_windows(len(signal), fs)
    firsts = range(0, n_windows, _PIECE_WINDOWS)
    results: dict[int, Result] = {}

    def run(block: slice) -> None:
        first = firsts[block.start]
        windows = range(first, min(first + _PIECE_WINDOWS, n_windows))
        results[first] = work(see(signal, fs, modality, network, windows, n_windows))

    map_blocks(run, len(firsts), BLOCK_VALUES, n_jobs)
    return [results[first] for first in firsts]


def judge(
    signal: Samples, fs: float, modality: Modality, network: Network, n_jobs: int | None
) -> Judgement:
    """Judge every window of a one-channel recording."""
    pieces = map_pieces(lambda p: judge_piece(p, network), signal, fs, modality, network, n_jobs)
    return Judgement(*map(np.concatenate, zip(*pieces, strict=True)))


def judge_piece(piece: Piece, network: Network) -> Judgement:
    """Judge a piece's own windows."""
    present, windows = piece.evidence.present, piece.windows
    logits = _steadied(network.logits(piece.hidden), present)[piece.own]
    classes = logits[:, :N_CLASSES]
    # The two answers never contradict each other: clean is usable, and sensor failure is not.
    readable = np.maximum(logits[:, N_CLASSES], _lead(classes, Label.CLEAN))
    quality = expit(np.minimum(readable, -_lead(classes, Label.SENSOR_FAILURE)))
    classes, noises = _with_wander(
        classes, logits[:, N_CLASSES + 1 :], piece.evidence.wander[piece.own]
    )
    proba = softmax(classes, axis=1)

    # A scrap between gaps is too short to show a heartbeat.
    living = convolve1d(present, np.full(7, WINDOW_SECONDS), mode="constant")
    is_dead = ((present == 0) | (living < _LEAST_LIVING_SECONDS))[piece.own]
    proba[is_dead], quality[is_dead] = np.arange(N_CLASSES) == Label.SENSOR_FAILURE, 0

    first, end = (window_start(w, piece.stretch.fs) for w in (windows.start, windows.stop))
    dead = piece.stretch.dead.copy()
    dead[:, :2] = dead[:, :2].clip(first, end)
    return Judgement(
        proba,
        quality,
        expit(noises),
        piece.evidence.hum[piece.own].astype(np.float32),
        piece.evidence.clipping[piece.own].astype(np.float32),
        dead[dead[:, 0] < dead[:, 1]],
    )


def _with_wander(classes: Array, noises: Array, wander: Array) -> tuple[Array, Array]:
    """Let plain wander turn clean into motion, and muscle too where there is no muscle noise.

    The network has seen real wander under both those labels, so a measure overrules it here.
    """
    classes, (jolts, swaying, muscle) = classes.copy(), noises.T
    clean = classes[:, Label.CLEAN]
    rival = np.where(muscle < 0, np.maximum(clean, classes[:, Label.MUSCLE]), clean)
    classes[:, Label.MOTION] = np.maximum(classes[:, Label.MOTION], rival + wander.clip(max=1))
    return classes, np.column_stack([jolts, np.maximum(swaying, wander), muscle]).astype(np.float32)


def _steadied(logits: Array, present: Array) -> Array:
    """Average each window's logits with its living neighbours', against flicker."""
    weights, near = present[:, None].astype(np.float32), [1, 2, 1]
    total = convolve1d(weights, near, axis=0, mode="constant")
    return convolve1d(logits * weights, near, axis=0, mode="constant") / total.clip(1e-6)


def _lead(classes: Array, label: Label) -> Array:
    """Return how far a class's logit lies above all the others."""
    return classes[:, label] - np.delete(classes, label, axis=1).max(axis=1)
