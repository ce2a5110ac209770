"""Compiling the later half of `assess` by itself, so that two processes can share the wait."""

import numpy as np

from .._validation import Modality
from ..model import WINDOW_FEATURES, WINDOW_SECONDS, Inputs, predict, shipped_network
from ._prediction import Piece, Prediction
from ._verdicts import Verdicts


def compile_from_the_network_on(modality: Modality) -> None:
    """Assess blank inputs, which leaves those kernels in numba's cache."""
    network, windows = shipped_network(modality), range(8)
    fs, n = float(network.config.rate), round(len(windows) * WINDOW_SECONDS * network.config.rate)
    inputs = Inputs(
        rows=np.zeros((n, 2), np.float32),
        measures=np.ones((len(windows), len(WINDOW_FEATURES)), np.float32),
        wave=np.zeros(n, np.float32),
        powerline=np.zeros((len(windows), 3), np.float32),
        invalid=np.empty((0, 3), np.intp),
        gaps=np.empty((0, 2), np.intp),
    )
    piece = Piece(windows, windows, predict(network, inputs, is_inverted=False))
    Verdicts.of(Prediction.of(piece, network, fs, n), fs, n)
