"""Comparing every beat of a block with every other, as one matrix product.

A block is too small to repay the building of a tree.
"""

import numpy as np

from ..._parallel import TILE_COLUMNS, TILE_ROWS, finite_kernel, in_tiles, multiply_tile
from ..._validation import Array, Floats, Indices

_GROUPS = 4 * TILE_COLUMNS  # no fewer than the neighbours that are asked for
_LOWEST = -1e30


def products(rows: Array, others: Floats) -> Array:
    """Return ``rows @ others.T`` in single precision, without BLAS's threads."""
    block, weights, width = _operands(rows, others, 0.0, TILE_COLUMNS)
    out = np.empty((len(block), width), np.float32)
    _multiply(block, weights, out)
    return out[: len(rows), : len(others)]


def nearest_beats(shapes: Floats, k: int) -> Indices:
    """Return for each row the `k` nearest rows, itself among them."""
    centred = shapes - shapes.mean(axis=0)
    # The nearer y is to x, the higher is x.y - y.y / 2.
    bias = -0.5 * (centred * centred).sum(axis=1)
    block, weights, width = _operands(centred, centred, bias, _GROUPS)
    places = np.empty((len(block), k), np.intp)
    _search(block, weights, np.empty((TILE_ROWS, width), np.float32), places)
    return places[: len(shapes)]


def _operands(
    rows: Array, others: Floats, bias: Floats | float, step: int
) -> tuple[Array, Array, int]:
    """Fill both up to whole tiles, and return them with the width of their product."""
    block = np.zeros((len(rows) + -len(rows) % TILE_ROWS, rows.shape[1]), np.float32)
    layer = np.zeros((rows.shape[1] + 1, len(others) + -len(others) % step), np.float32)
    block[: len(rows)], layer[-1] = rows, _LOWEST
    layer[:-1, : len(others)], layer[-1, : len(others)] = others.T, bias
    return block, in_tiles(layer), layer.shape[1]


@finite_kernel
def _multiply(block: Array, weights: Array, out: Array) -> None:
    n_in, n_tiles = block.shape[1], out.shape[1] // TILE_COLUMNS
    for row in range(0, len(out), TILE_ROWS):
        for tile in range(n_tiles):
            first = tile * (n_in + 1) * TILE_COLUMNS
            multiply_tile(block, weights, out, (first, row, tile, n_tiles, n_in, 1, 1))


@finite_kernel
def _search(block: Array, weights: Array, scores: Array, places: Indices) -> None:
    k, tops = places.shape[1], np.empty(_GROUPS, np.float32)
    best = np.empty(k, np.float32)
    for row in range(len(block)):
        if row % TILE_ROWS == 0:
            _multiply(block[row:], weights, scores)
        own, found = scores[row % TILE_ROWS], places[row]
        for group in range(_GROUPS):
            tops[group] = _LOWEST
        for first in range(0, len(own), _GROUPS):
            part = own[first:]
            for group in range(len(tops)):
                tops[group] = part[group] if part[group] > tops[group] else tops[group]
        # k scores reach the top of the k-th best group, which leaves few others to be ranked.
        least = np.float32(_LOWEST)
        for group in range(_GROUPS):
            n_reaching = np.int32(0)
            for other in range(len(tops)):
                n_reaching = np.int32(n_reaching + (tops[other] >= tops[group]))
            least = tops[group] if (n_reaching >= k) & (tops[group] > least) else least
        for rank in range(k):
            best[rank], found[rank] = _LOWEST, 0
        for group in range(_GROUPS):
            for i in range(group, len(own) if tops[group] >= least else 0, _GROUPS):
                if own[i] >= least and own[i] > best[k - 1]:
                    rank = k - 1
                    while rank and best[rank - 1] < own[i]:
                        best[rank], found[rank] = best[rank - 1], found[rank - 1]
                        rank -= 1
                    best[rank], found[rank] = own[i], i
