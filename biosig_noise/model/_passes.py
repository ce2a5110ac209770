"""Passes of the network, and which way up it is given a signal."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._parallel import map_each
from .._validation import Array
from ..io import Samples
from ._config import Finding
from ._inputs import Inputs, count_windows
from ._network import Network, shipped_network

DECISIVE_VOTES = 120  # a minute of clean pulses
_EXCERPT_WINDOWS = 240
_ROUND_EXCERPTS = 4


class Pass(NamedTuple):
    """What the network makes of some `Inputs`, in one polarity."""

    inputs: Inputs  # as it was given them
    is_inverted: bool
    heatmap: Array  # a logit for each sample
    embedding: Array  # (windows, channels)
    findings: Array  # (windows, findings): logits
    snr: Array  # (windows, noises), in dB


def upright_passes(
    network: Network, each: list[Inputs], is_inverted: bool | None = None
) -> list[Pass]:
    """Run the network on several inputs in one call.

    `is_inverted` says whether a PPG's pulses point down. If it is None, each input decides.
    """
    if network.modality == "ecg":
        return _passes(network, each, [_is_skewed_down(own) for own in each])
    if is_inverted is not None:
        return _passes(network, each, [is_inverted] * len(each))
    return [pair[bool(polarity_votes(*pair).sum() < 0)] for pair in both_passes(network, each)]


def both_passes(network: Network, each: list[Inputs]) -> list[tuple[Pass, Pass]]:
    """Run the network on each input as it is, and inverted."""
    passes = _passes(network, each * 2, [False] * len(each) + [True] * len(each))
    return list(zip(passes, passes[len(each) :], strict=False))


def polarity_votes(as_given: Pass, inverted: Pass) -> Array:
    """Return each window's vote: 1 for upright pulses, -1 for inverted ones, and 0 if unsure."""
    # Few training clips were inverted; the difference of both polarities cancels that bias.
    votes = _uprightness(as_given) - _uprightness(inverted)
    # Cubed, so that a minute at rest outweighs many of the symmetric pulses of exercise.
    return votes * votes * votes * as_given.inputs.valid


def is_ppg_inverted(signal: Samples, fs: float, network: Network, n_jobs: int | None) -> bool:
    """Decide for a whole long recording, since a change would move every beat.

    Excerpts from all over it vote, a round at a time, until the total is decisive or none is left.
    """
    n_windows, total = count_windows(len(signal), fs), 0.0

    def vote(first: int) -> float:
        windows = range(first, min(first + _EXCERPT_WINDOWS, n_windows))
        if not (inputs := Inputs.of(signal, fs, windows, network.config)).valid.any():
            return 0.0
        return float(polarity_votes(*both_passes(network, [inputs])[0]).sum())

    firsts = np.arange(0, n_windows, _EXCERPT_WINDOWS)
    # In the order of the golden ratio, the first few are spread evenly, however many they are.
    order = firsts[np.argsort(np.arange(len(firsts)) * 0.618034 % 1)].tolist()
    for start in range(0, len(order), _ROUND_EXCERPTS):
        total += sum(map_each(vote, order[start : start + _ROUND_EXCERPTS], n_jobs))
        if abs(total) > 3 * DECISIVE_VOTES:
            break
    return total < 0


def _passes(network: Network, each: list[Inputs], inverted: list[bool]) -> list[Pass]:
    each = [own.inverted() if turn else own for own, turn in zip(each, inverted, strict=True)]
    given = [(inputs.rows, inputs.measures) for inputs in each]
    results = network.of_wave.each(given)
    if not network.has_levels:
        shipped = shipped_network(network.modality).of_wave.each(given)
        results = [[*result, other[-1]] for result, other in zip(results, shipped, strict=True)]
    return [Pass(own, turn, *x) for own, turn, x in zip(each, inverted, results, strict=True)]


def _is_skewed_down(inputs: Inputs) -> bool:
    # The network takes an ECG in either polarity, and fixing one makes it invariant.
    wave = inputs.rows[:, 0]
    return bool(np.add.reduce(wave * wave * wave) < 0)


def _uprightness(own: Pass) -> Array:
    findings = expit(own.findings)
    return findings[:, Finding.HEART] * (findings[:, Finding.UPRIGHT] - 0.5)
