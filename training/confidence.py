"""Fitting the probability that an RR interval is correct, on the beats detected in new clips."""

import numpy as np
import torch
from numpy.typing import NDArray

from biosig_noise.model import (
    EDGE_REACHES,
    INTERVAL_FEATURES,
    INTERVAL_NEIGHBOURS,
    Network,
    Outputs,
    interval_logits,
    predict,
    sample_at,
)

from .clip import Clip
from .draw import Draw
from .fit import LENGTHS
from .library import Library
from .network import Weights, known_cross_entropy
from .scenarios import draw_clip

# A correct interval's beats are off by at most so many seconds, and its length by at most so many
# seconds plus this share of it. A fast heart varies little, so there a small error matters.
TOLERANCES = {"ecg": (0.08, 0.02, 0.07), "ppg": (0.1, 0.05, 0)}
_ROWS, _BATCH, _EPOCHS = 256, 8, 12


def with_confidence(network: Network, library: Library, n_clips: int, seed: int) -> Network:
    """Return the network with the layers that score its intervals."""
    draw, features, targets = Draw(seed, 1), [], []
    for _ in range(n_clips):
        clip = draw_clip(library, network.modality, draw.one_of(LENGTHS), draw)
        outputs = predict(network, clip.inputs(), is_inverted=False)
        # As beyond the ends of a recording, zeros keep one clip out of the next one's context.
        features += [outputs.features, np.zeros((INTERVAL_NEIGHBOURS, len(INTERVAL_FEATURES)))]
        targets += [rightness(outputs, clip, network), np.full(INTERVAL_NEIGHBOURS, np.nan)]
    x, y = (torch.from_numpy(np.concatenate(part)).float() for part in (features, targets))
    x, y = (part[: len(y) // _ROWS * _ROWS].unflatten(0, (-1, _ROWS)) for part in (x, y))
    y[:, :INTERVAL_NEIGHBOURS] = y[:, -INTERVAL_NEIGHBOURS:] = torch.nan

    torch.manual_seed(seed)
    weights = Weights()
    interval_logits(weights, x[:1])
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(x)).split(_BATCH)]
    optimiser = torch.optim.AdamW(weights.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        known_cross_entropy(interval_logits(weights, x[batch]), y[batch]).mean().backward()
        optimiser.step()
        schedule.step()
    return Network(network.modality, network.layers | weights.arrays(), network.origin)


def rightness(outputs: Outputs, clip: Clip, network: Network) -> NDArray:
    """Return 1 for each RR interval that is correct, 0 if it is wrong, and NaN if unknown.

    A correct one joins two consecutive true beats, and has their distance within the tolerance.
    """
    slack, length_slack, share = TOLERANCES[network.modality]
    truth, bounds, is_beat = np.r_[-9, clip.beats, 999], outputs.bounds, outputs.is_beat
    nearest = np.abs(bounds[..., None] - truth).argmin(axis=-1)
    errors = np.where(is_beat, bounds - truth[nearest], 0)
    edge = 1.3 * EDGE_REACHES * network.config.beat_reach
    inner = np.where(is_beat, truth[nearest], bounds + np.array([edge, -edge]))
    n_between = truth.searchsorted(inner[:, 1], "left") - truth.searchsorted(inner[:, 0], "right")
    is_whole = is_beat.all(axis=1)
    is_right = (np.abs(errors) < slack).all(axis=1) & (n_between <= 0)
    is_right &= ~is_whole | (nearest[:, 1] > nearest[:, 0]) & (
        np.abs(np.diff(errors)[:, 0]) < length_slack + share * np.diff(bounds)[:, 0]
    )
    is_right &= is_beat.any(axis=1) | (np.diff(bounds)[:, 0] < 1.5)
    unlisted = np.r_[0, np.cumsum(~clip.is_listed)]
    first, last = sample_at(bounds, clip.fs).clip(0, len(clip.signal)).T
    return np.where(unlisted[last] == unlisted[first], is_right, np.nan)
