"""The network's description of many short excerpts of one length, each seen alone."""

import numpy as np

from .._parallel import in_turn
from .._validation import Array, Floats
from ._inputs import Inputs, count_windows
from ._network import Network
from ._outputs import window_outputs
from ._passes import upright_passes


def embed(network: Network, excerpts: Floats, fs: float) -> tuple[Array, Array]:
    """Return the embedding and the class logits of each half second of each excerpt."""
    windows = range(count_windows(excerpts.shape[1], fs))
    with in_turn():
        each = [Inputs.of(excerpt, fs, windows, network.config) for excerpt in excerpts]
    passes = upright_passes(network, each)
    embedding = np.maximum([own.embedding for own in passes], 0)
    return embedding, np.array([window_outputs(network, raw)[2] for raw in passes])
