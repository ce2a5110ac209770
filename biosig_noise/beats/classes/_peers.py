"""The beats of one block that are most like each other.

A block is too small to repay the building of a tree, so all pairs are compared.
"""

import numpy as np

from ..._parallel import TILE_COLUMNS, TILE_ROWS, finite_kernel
from ..._validation import Array, Floats, Indices
from ._products import LOWEST, multiply, operands

_GROUPS = 4 * TILE_COLUMNS  # no fewer than the neighbours that are asked for


def nearest_beats(shapes: Floats, k: int) -> Indices:
    """Return for each row the `k` nearest rows, itself among them, in no order."""
    # On a typical beat, so that single precision still tells the typical ones apart.
    centred = shapes - np.median(shapes[:: 1 + len(shapes) // 50], axis=0)
    # The nearer y is to x, the higher is x.y - y.y / 2.
    bias = -0.5 * (centred * centred).sum(axis=1)
    block, weights, width = operands(centred, centred, bias, _GROUPS)
    places = np.empty((len(block), k), np.intp)
    _search(block, weights, np.empty((TILE_ROWS, width), np.float32), places)
    return places[: len(shapes)]


@finite_kernel
def _search(block: Array, weights: Array, scores: Array, places: Indices) -> None:
    k, tops = places.shape[1], np.empty(_GROUPS, np.float32)
    groups, candidates = np.empty(_GROUPS, np.uintp), np.zeros(scores.shape[1] + 1, np.uintp)
    for row in range(len(block)):
        if row % TILE_ROWS == 0:
            multiply(block[row:], weights, scores)
        own = scores[row % TILE_ROWS]
        for group in range(_GROUPS):
            tops[group] = LOWEST
        for first in range(0, len(own), _GROUPS):
            part = own[first:]
            for group in range(len(tops)):
                tops[group] = max(part[group], tops[group])
        # k scores reach the top of the k-th best group, and hardly any others do.
        least = np.float32(LOWEST)
        for group in range(_GROUPS):
            n_reaching = np.int32(0)
            for other in range(len(tops)):
                n_reaching = np.int32(n_reaching + (tops[other] >= tops[group]))
            least = max(least, tops[group] if n_reaching >= k else np.float32(LOWEST))
        n_groups = n = np.uintp(0)
        for group in range(_GROUPS):
            groups[n_groups] = group
            n_groups += np.uintp(tops[group] >= least)
        for first in range(0, len(own), _GROUPS):
            for group in range(n_groups):
                candidates[n] = i = np.uintp(first) + groups[group]
                n += np.uintp(own[i] >= least)
        worst = -1
        for extra in range(k, np.intp(n)):
            if worst < 0:
                worst = 0
                for rank in range(1, k):
                    worst = rank if own[candidates[rank]] < own[candidates[worst]] else worst
            if own[candidates[extra]] > own[candidates[worst]]:
                candidates[worst], worst = candidates[extra], -1
        for rank in range(k):
            places[row, rank] = candidates[rank]
