"""The small network that turns evidence into judgements, in plain NumPy."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np

from .._validation import Array, Modality
from ..labels import CLASSES

# Each layer looks this many windows back and ahead.
DILATIONS = (1, 2, 4, 8, 1)
_BLOCK_ROWS = 48
N_CLASSES = len(CLASSES)
# After the classes' logits come those of these yes-or-no questions.
QUESTIONS = ("readable", "jolts", "wander", "muscle")


@dataclass(frozen=True, eq=False)
class Network:
    """Residual convolutions over time. Each matrix has its bias as a last row."""

    first: Array  # (features + 1, width)
    layers: Array  # (len(DILATIONS), 3 * width + 1, width)
    head: Array  # (width + 1, N_CLASSES + len(QUESTIONS))

    @classmethod
    def load(cls, file: Any) -> Self:
        """Read an .npz file of the three arrays."""
        with np.load(file, allow_pickle=False) as arrays:
            return cls(arrays["first"], arrays["layers"], arrays["head"])

    def hidden(self, features: Array, is_present: Array) -> Array:
        """Return the last hidden layer. To its neighbours, a dead window is the signal's end."""
        features, keep = _in_blocks(features), _in_blocks(is_present[:, None])
        state = np.maximum(_affine(features, self.first), 0) * keep
        width = state.shape[-1]
        for reach, layer in zip(DILATIONS, self.layers, strict=True):
            change = _affine(state, layer[2 * width :])
            in_order = change.reshape(-1, width)
            in_order[reach:] += (state @ layer[:width]).reshape(-1, width)[:-reach]
            in_order[:-reach] += (state @ layer[width : 2 * width]).reshape(-1, width)[reach:]
            state += np.maximum(change, 0) * keep
        return state.reshape(-1, width)[: len(is_present)]

    def logits(self, hidden: Array) -> Array:
        """Return the logits of the classes and the questions."""
        return _affine(_in_blocks(hidden), self.head).reshape(-1, self.head.shape[1])[: len(hidden)]


def _in_blocks(rows: Array) -> Array:
    """Stack rows in padded blocks, too small for BLAS to start threads that would fight ours."""
    padded = np.zeros((-(-len(rows) // _BLOCK_ROWS) * _BLOCK_ROWS, rows.shape[1]), rows.dtype)
    padded[: len(rows)] = rows
    return padded.reshape(-1, _BLOCK_ROWS, rows.shape[1])


def _affine(rows: Array, matrix: Array) -> Array:
    return rows @ matrix[:-1] + matrix[-1]


@cache
def shipped_network(modality: Modality) -> Network:
    """Return the model that comes with the package."""
    with (files(__package__) / "models" / f"{modality}.npz").open("rb") as file:
        return Network.load(file)
