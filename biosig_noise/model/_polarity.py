"""Which way up the network is given a signal."""

import numpy as np
from scipy.special import expit

from .._validation import Array
from ..io import Samples
from ..labels import CLASSES
from ._config import Finding
from ._inputs import Inputs, count_windows
from ._network import Network

DECISIVE_VOTES = 120  # a minute of clean pulses
_EXCERPT_WINDOWS = 240
_LEAST_EXCERPTS = 4


def is_ecg_inverted(inputs: Inputs) -> Array:
    """Tell by its skew. The network takes either polarity, and fixing one makes it invariant."""
    wave = inputs.rows[..., 0]
    return (wave * wave * wave).sum(axis=-1) < 0


def is_ppg_inverted(signal: Samples, fs: float, network: Network) -> bool:
    """Decide for a whole recording, since a change would move every beat.

    Excerpts from all over it vote until the total is decisive, or none is left.
    """
    n_windows, total = count_windows(len(signal), fs), 0.0
    firsts = np.arange(0, n_windows, _EXCERPT_WINDOWS)
    # In the order of the golden ratio, the first few are spread evenly, however many they are.
    order = np.argsort(np.arange(len(firsts)) * 0.618034 % 1)
    for count, first in enumerate(firsts[order].tolist(), 1):
        windows = range(first, min(first + _EXCERPT_WINDOWS, n_windows))
        total += polarity_votes(network, Inputs.of(signal, fs, windows, network.config)).sum()
        if count >= _LEAST_EXCERPTS and abs(total) > 3 * DECISIVE_VOTES:
            break
    return bool(total < 0)


def polarity_votes(network: Network, inputs: Inputs) -> Array:
    """Return each window's vote: 1 for upright pulses, -1 for inverted ones, and 0 if unsure."""
    votes = np.zeros(inputs.valid.shape)
    if not inputs.valid.any():
        return votes
    for sign, oriented in (1, inputs), (-1, inputs.inverted()):
        findings = expit(network.of_wave(oriented.rows, oriented.measures)[2][..., len(CLASSES) :])
        # Few training clips were inverted; the difference of both polarities cancels that bias.
        votes += sign * findings[..., Finding.HEART] * (findings[..., Finding.UPRIGHT] - 0.5)
    # Cubed, so that a minute at rest outweighs many of the symmetric pulses of exercise.
    return votes**3 * inputs.valid
