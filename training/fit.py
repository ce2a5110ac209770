"""Fitting one modality's network, on a pool of clips that is renewed as the fit goes on."""

import time
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from biosig_noise.model import CONFIGS, Finding

from .clip import Example
from .draw import Draw
from .library import Library
from .network import Descent, WaveNetwork
from .scenarios import draw_clip

#: The clips' seconds in each of some steps, which then repeat. Short clips train the edges.
LENGTHS = [20, 9, 20, 4, 20, 9, 20, 9, 20, 3, 20, 9, 20, 6, 20, 9]
BATCH_SECONDS = 400
_USES = 6  # how often a clip is shown, on average
_POOL_STEPS = 600  # the pools hold the clips of this many steps
_CHECKPOINT_STEPS = 2000


class Pool:
    """The clips of one length. Each is made from its number, so a step always has the same."""

    def __init__(self, library: Library, modality: str, seconds: int, seed: int) -> None:
        self.library, self.modality, self.seconds, self.seed = library, modality, seconds, seed
        self.batch_size = max(BATCH_SECONDS // seconds, 1)
        self.clips_a_step = self.batch_size * LENGTHS.count(seconds) / len(LENGTHS)
        self.examples: dict[int, Example] = {}
        self.oldest = 0

    def batch(self, step: int) -> Example:
        """Return some of the latest clips, some of them with inverted polarity."""
        draw, oldest = Draw(self.seed, 0, step), int(step * self.clips_a_step / _USES)
        for number in range(self.oldest, oldest):
            self.examples.pop(number, None)
        self.oldest = oldest
        numbers = oldest + draw.integers(_POOL_STEPS * self.clips_a_step, size=self.batch_size)
        chosen = map(self._example, numbers.tolist())
        batch = Example(*(torch.from_numpy(np.stack(x)).float() for x in zip(*chosen, strict=True)))
        chance = 0.5 if self.modality == "ecg" else 0.16
        is_inverted = torch.from_numpy(draw.random(self.batch_size) < chance)
        batch.rows[is_inverted] *= -1
        batch.measures[is_inverted, :, 0] *= -1
        if self.modality == "ppg":
            # A PPG is turned upright before its beats are looked for.
            batch.bumps[is_inverted] = torch.nan
            batch.findings[is_inverted, :, Finding.UPRIGHT] *= 0
        return batch

    def _example(self, number: int) -> Example:
        if number not in self.examples:
            draw = Draw(self.seed, self.seconds, number)
            clip = draw_clip(self.library, self.modality, self.seconds, draw)
            self.examples[number] = clip.example()
        return self.examples[number]


def fit_layers(
    library: Library, modality: str, n_steps: int, seed: int, checkpoint: Path
) -> dict[str, NDArray]:
    """Return a new network's weights. A fit that was stopped goes on, and ends with the same."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    network = WaveNetwork(CONFIGS[modality])
    descent = Descent(network, n_steps)
    stateful = [network, *descent.optimisers]
    if checkpoint.exists():
        descent.n_taken, states = torch.load(checkpoint)
        for part, state in zip(stateful, states, strict=True):
            part.load_state_dict(state)
    pools = {seconds: Pool(library, modality, seconds, seed) for seconds in LENGTHS}
    recent, started = [], time.monotonic()
    while (step := descent.n_taken) < n_steps:
        recent.append(descent.step(pools[LENGTHS[step % len(LENGTHS)]].batch(step)))
        if descent.n_taken % _CHECKPOINT_STEPS == 0 or descent.n_taken == n_steps:
            # Written beside it first, so that a stop at this moment spoils nothing.
            draft = checkpoint.with_suffix(".draft")
            torch.save((descent.n_taken, [part.state_dict() for part in stateful]), draft)
            draft.replace(checkpoint)
            means = " ".join(f"{loss:.4f}" for loss in torch.stack(recent).mean(dim=0))
            minutes = (time.monotonic() - started) / 60
            print(f"{modality} step {step + 1}, {minutes:.1f} min: losses {means}", flush=True)
            recent = []
    torch.set_flush_denormal(False)
    return network.layers()
