"""Fitting one modality's network, on a pool of clips that is renewed as the fit goes on."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from biosig_noise.model import CONFIGS, Finding, Network

from .clip import Clip, Example
from .draw import Draw
from .network import Descent, WaveNetwork
from .recipe import Library, draw_clip

# Each length of clip in seconds, and its share of the steps. Short ones train the edges.
LENGTHS = {3: 0.06, 9: 0.34, 20: 0.6}
BATCH_SECONDS = 400
_USES = 5  # how often a clip is shown, on average
_POOL_BATCHES = 3000
_CHECKPOINT_STEPS = 1000
_FINISHING_RATE = 0.25


class Pool:
    """The latest clips of one length."""

    def __init__(
        self,
        library: Library,
        modality: str,
        seconds: int,
        n_steps: int,
        draw: Draw,
        recipe: Callable[[Library, str, float, Draw], Clip] = draw_clip,
        share: float = 1.0,
    ) -> None:
        self.library, self.modality, self.seconds, self.draw = library, modality, seconds, draw
        self.recipe, self.batch_size = recipe, max(int(share * BATCH_SECONDS) // seconds, 1)
        self.size = self.batch_size * max(
            1, round(LENGTHS[seconds] * min(_POOL_BATCHES, n_steps / 10))
        )
        self.examples: list[Example] = []
        self.order: list[int] = []

    def batch(self) -> Example:
        """Return some clips, some of them with inverted polarity."""
        if len(self.order) < self.batch_size:
            self._renew()
        chosen = [self.examples[self.order.pop()] for _ in range(self.batch_size)]
        batch = Example(
            *(torch.from_numpy(np.stack(part)).float() for part in zip(*chosen, strict=True))
        )
        is_inverted = torch.from_numpy(
            self.draw.random(self.batch_size) < (0.5 if self.modality == "ecg" else 0.1)
        )
        batch.rows[is_inverted] *= -1
        batch.measures[is_inverted, :, 0] *= -1
        if self.modality == "ppg":
            # A PPG is turned upright before its beats are looked for.
            batch.bumps[is_inverted] = torch.nan
            batch.findings[is_inverted, :, Finding.UPRIGHT] *= 0
        return batch

    def _renew(self) -> None:
        count = max(self.size // _USES, 1) if self.examples else self.size
        clips = (
            self.recipe(self.library, self.modality, self.seconds, self.draw) for _ in range(count)
        )
        self.examples = [
            *self.examples[count:],
            *(clip.example(CONFIGS[self.modality]) for clip in clips),
        ]
        self.order = self.draw.permutation(self.size).tolist()


def fit_network(
    library: Library,
    modality: str,
    n_steps: int,
    seed: int,
    checkpoint: Path,
    after: Network | None = None,
) -> Network:
    """Return a fitted network: a new one, or the one given as `after`, fitted further and gently.

    A fit that was stopped goes on from its checkpoint, on new clips.
    """
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    network = WaveNetwork(CONFIGS[modality])
    if after is not None:
        network.weights.take(after.layers)
    descent = Descent(network, n_steps, 1 if after is None else _FINISHING_RATE)
    stateful = [network, *descent.optimisers]
    if checkpoint.exists():
        descent.n_taken, states = torch.load(checkpoint)
        for part, state in zip(stateful, states, strict=True):
            part.load_state_dict(state)
    draw = Draw(seed, descent.n_taken, *([] if after is None else [2]))
    pools = {seconds: Pool(library, modality, seconds, n_steps, draw) for seconds in LENGTHS}
    recent, started = [], time.monotonic()
    while descent.n_taken < n_steps:
        recent.append(descent.step(pools[draw.weighted(LENGTHS)].batch()))
        if descent.n_taken % _CHECKPOINT_STEPS == 0 or descent.n_taken == n_steps:
            torch.save((descent.n_taken, [part.state_dict() for part in stateful]), checkpoint)
            means = " ".join(f"{loss:.4f}" for loss in torch.stack(recent).mean(dim=0))
            minutes = (time.monotonic() - started) / 60
            print(
                f"{modality} step {descent.n_taken}, {minutes:.1f} min: losses {means}", flush=True
            )
            recent = []
    torch.set_flush_denormal(False)
    return Network(modality, network.weights.arrays(), seed)
