"""The beats of one block that are most like each other.

A block is too small to repay the building of a tree, so all pairs are compared.
"""

import numpy as np

from ..._parallel import finite_kernel
from ..._validation import Array, Floats, Indices

_TILE = 128  # beats, whose values stay in the fastest cache
_STAGE = 6  # columns that one pass adds to the distances


def nearest_beats(shapes: Floats, k: int) -> Indices:
    """Return for each row the `k` nearest rows, itself among them."""
    n, width = shapes.shape
    padded = np.zeros((n + -n % _TILE, width + -width % _STAGE), np.float32)
    padded[:n, :width] = shapes - shapes.mean(axis=0)
    tiles = padded.reshape(-1, _TILE, padded.shape[1]).swapaxes(1, 2).copy()
    squares, places = np.full((n, k), 1e38, np.float32), np.zeros((n, k), np.intp)
    _search(padded[:n], tiles, squares, places)
    return places


@finite_kernel
def _search(rows: Array, tiles: Array, best: Array, places: Indices) -> None:
    squares, last = np.empty(_TILE, np.float32), best.shape[1] - 1
    for tile in range(len(tiles)):
        n_others = min(_TILE, len(rows) - tile * _TILE)
        for row in range(len(rows)):
            for first in range(0, rows.shape[1], _STAGE):
                own, others = rows[row, first:], tiles[tile, first:]
                for i in range(n_others):
                    total = squares[i] if first else np.float32(0)
                    for column in range(_STAGE):
                        change = others[column, i] - own[column]
                        total += change * change
                    squares[i] = total
            n_nearer = 0
            for i in range(n_others):
                n_nearer += squares[i] < best[row, last]
            for i in range(n_others if n_nearer else 0):
                if squares[i] < best[row, last]:
                    rank = last
                    while rank and best[row, rank - 1] > squares[i]:
                        best[row, rank] = best[row, rank - 1]
                        places[row, rank] = places[row, rank - 1]
                        rank -= 1
                    best[row, rank], places[row, rank] = squares[i], tile * _TILE + i
