"""The network's description of many short excerpts of one length, each seen alone."""

import numpy as np

from .._validation import Array, Floats
from ..labels import CLASSES
from ._inputs import Inputs, count_windows
from ._network import Network
from ._polarity import is_ecg_inverted, polarity_votes


def embed(network: Network, excerpts: Floats, fs: float) -> tuple[Array, Array]:
    """Return the embedding and the class logits of each half second of each excerpt."""
    windows = range(count_windows(excerpts.shape[1], fs))
    each = [Inputs.of(excerpt, fs, windows, network.config) for excerpt in excerpts]
    inputs = each[0]._replace(
        rows=np.stack([own.rows for own in each]), measures=np.stack([own.measures for own in each])
    )
    if network.modality == "ecg":
        is_inverted = is_ecg_inverted(inputs)
    else:
        is_inverted = polarity_votes(network, inputs).sum(axis=-1) < 0
    inverted, which = inputs.inverted(), is_inverted[:, None, None]
    rows = np.where(which, inverted.rows, inputs.rows)
    measures = np.where(which, inverted.measures, inputs.measures)
    _, embedding, logits = network.of_wave(rows, measures)
    return np.maximum(embedding, 0), logits[..., : len(CLASSES)]
