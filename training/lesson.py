"""Teaching a fitted network one more kind of clip, while its answers on the others stay."""

import torch

from biosig_noise.labels import CLASSES
from biosig_noise.model import Network

from .clip import Example
from .draw import Draw
from .fit import LENGTHS, Pool
from .network import Descent, WaveNetwork
from .recipe import Library
from .slips import draw_slipped_clip

_NEW_SHARE = 0.03  # beside each usual batch
_RATE = 0.01  # of the first fit's


def with_slips(network: Network, library: Library, n_steps: int) -> Network:
    """Return an ECG network that has also been fitted on the clips of `slips`.

    On the usual clips its targets are its own earlier outputs. A further fit on their true targets
    would move every figure by chance.
    """
    torch.manual_seed(network.seed)
    torch.set_flush_denormal(True)
    student, teacher = WaveNetwork(network.config), WaveNetwork(network.config)
    for twin in student, teacher:
        twin.weights.take(network.layers)
    descent, draw = Descent(student, n_steps, _RATE), Draw(network.seed, 0, 3)
    usual = {seconds: Pool(library, "ecg", seconds, n_steps, draw) for seconds in LENGTHS}
    new = {
        seconds: Pool(library, "ecg", seconds, n_steps, draw, draw_slipped_clip, _NEW_SHARE)
        for seconds in LENGTHS
    }
    for _ in range(n_steps):
        seconds = draw.weighted(LENGTHS)
        parts = _answered(usual[seconds].batch(), teacher), new[seconds].batch()
        descent.step(Example(*map(torch.cat, zip(*parts, strict=True))))
    torch.set_flush_denormal(False)
    return Network("ecg", network.layers | student.weights.arrays(), network.seed)


@torch.no_grad()
def _answered(batch: Example, teacher: WaveNetwork) -> Example:
    bumps, logits = teacher(batch.rows, batch.measures)
    classes, findings = logits[..., : len(CLASSES)], logits[..., len(CLASSES) :]
    targets = bumps.sigmoid(), classes.softmax(dim=-1), torch.ones_like(classes), findings.sigmoid()
    return Example(batch.rows, batch.measures, *targets)
