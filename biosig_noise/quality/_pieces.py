"""Running the network: over a long recording in bounded pieces, and over short ones in batches."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._parallel import in_turn, map_each
from ..io import Samples, Signal
from ..model import (
    Inputs,
    Network,
    Outputs,
    count_windows,
    is_ppg_inverted,
    predict,
    upright_passes,
)
from ._prediction import N_WINDOW_COLUMNS, Piece, Prediction

Result = TypeVar("Result")

CONTEXT_WINDOWS = 40  # either way; more context hardly changes a result

# Ten minutes. Pieces lie on a fixed grid, so the number of threads changes nothing.
_PIECE_WINDOWS = 1200
_BATCH_WINDOWS = 130
_SAME_BEAT = 0.13  # seconds by which two pieces might differ on one beat's peak


def map_predictions(
    work: Callable[[Signal, Prediction, int | None], Result],
    signals: list[Signal],
    networks: list[Network],
    n_jobs: int | None,
) -> list[Result]:
    """Return ``work(signal, prediction, n_jobs)`` for each signal, predicted as if it were alone.

    Short signals share the threads among them, and the shortest go through the network together.
    """
    lengths = [count_windows(len(own.samples), own.fs) for own in signals]
    results: list[Any] = [None] * len(signals)

    def run_alone(i: int, n_jobs: int | None) -> None:
        own = signals[i]
        results[i] = work(own, predict_recording(own.samples, own.fs, networks[i], n_jobs), n_jobs)

    def run_together(batch: list[int]) -> None:
        if len(batch) == 1:
            run_alone(batch[0], 1)
            return
        network, own = networks[batch[0]], [(i, signals[i], range(lengths[i])) for i in batch]
        with in_turn():
            each = [Inputs.of(x.samples, x.fs, windows, network.config) for _, x, windows in own]
        passes = upright_passes(network, each)
        with in_turn():
            for (i, x, windows), raw in zip(own, passes, strict=True):
                piece = Piece(windows, windows, Outputs.of(network, raw))
                results[i] = work(x, Prediction.of(piece, network, x.fs, len(x.samples)), 1)

    batches: list[list[int]] = []
    room = 0
    for i, length in enumerate(lengths):
        if length > 2 * _PIECE_WINDOWS or len(signals) == 1:
            run_alone(i, n_jobs)
        elif length <= room and networks[i] is networks[batches[-1][0]]:
            batches[-1].append(i)
            room -= length
        else:
            batches.append([i])
            room = _BATCH_WINDOWS - length
    if batches:
        map_each(run_together, batches, n_jobs)
    return results


def predict_recording(
    signal: Samples,
    fs: float,
    network: Network,
    n_jobs: int | None,
    is_inverted: bool | None = None,
) -> Prediction:
    """Predict every window and beat of a one-channel recording."""
    n_windows = count_windows(len(signal), fs)
    if n_windows <= _PIECE_WINDOWS:
        piece = _piece(signal, fs, network, 0, is_inverted)
        return Prediction.of(piece, network, fs, len(signal))
    # Filled as the pieces come, since joining a week's would hold them twice.
    by_window = np.empty((n_windows, N_WINDOW_COLUMNS), np.float16)

    def work(piece: Piece) -> Prediction:
        part, own = Prediction.of(piece, network, fs, len(signal)), piece.windows
        by_window[own.start : own.stop] = part.by_window
        return part._replace(by_window=by_window)

    parts = map_pieces(work, signal, fs, network, n_jobs, is_inverted)
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("invalid", "steps", "confidence", "times", "peaks")
    }
    firsts = np.cumsum([len(part.times) for part in parts])
    firsts = firsts[(firsts > 0) & (firsts < firsts[-1])]
    twice = firsts[joined["times"][firsts] - joined["times"][firsts - 1] <= _SAME_BEAT]
    for name in "times", "peaks":
        joined[name] = np.delete(joined[name], twice)
    return parts[0]._replace(**joined)


def map_pieces(
    work: Callable[[Piece], Result],
    signal: Samples,
    fs: float,
    network: Network,
    n_jobs: int | None,
    is_inverted: bool | None = None,
) -> list[Result]:
    """Apply `work` to each piece of a recording, and return the results in order."""
    firsts = range(0, count_windows(len(signal), fs), _PIECE_WINDOWS)
    if is_inverted is None and network.modality == "ppg" and len(firsts) > 1:
        is_inverted = is_ppg_inverted(signal, fs, network, n_jobs)
    return map_each(lambda i: work(_piece(signal, fs, network, i, is_inverted)), firsts, n_jobs)


def _piece(
    signal: Samples, fs: float, network: Network, first: int, is_inverted: bool | None
) -> Piece:
    n_windows = count_windows(len(signal), fs)
    windows = range(first, min(first + _PIECE_WINDOWS, n_windows))
    context = range(max(first - CONTEXT_WINDOWS, 0), min(windows.stop + CONTEXT_WINDOWS, n_windows))
    inputs = Inputs.of(signal, fs, context, network.config)
    return Piece(windows, context, predict(network, inputs, is_inverted))
