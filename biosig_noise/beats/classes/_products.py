"""Matrix products on the calling thread. BLAS's own would go on spinning beside other blocks'."""

import numpy as np

from ..._parallel import TILE_COLUMNS, TILE_ROWS, finite_kernel, in_tiles, multiply_tile
from ..._validation import Array, Floats

LOWEST = -1e30  # the product in a column that only fills a tile


def products(rows: Array, others: Array) -> Array:
    """Return ``rows @ others.T`` in single precision."""
    block, weights, width = operands(rows, others, 0.0, TILE_COLUMNS)
    out = np.empty((len(block), width), np.float32)
    multiply(block, weights, out)
    return out[: len(rows), : len(others)]


def operands(
    rows: Array, others: Array, bias: Floats | float, step: int
) -> tuple[Array, Array, int]:
    """Fill both up to whole tiles, and return them with their product's width in whole steps."""
    block = np.zeros((len(rows) + -len(rows) % TILE_ROWS, rows.shape[1]), np.float32)
    layer = np.zeros((rows.shape[1] + 1, len(others) + -len(others) % step), np.float32)
    block[: len(rows)], layer[-1] = rows, LOWEST
    layer[:-1, : len(others)], layer[-1, : len(others)] = others.T, bias
    return block, in_tiles(layer), layer.shape[1]


@finite_kernel
def multiply(block: Array, weights: Array, out: Array) -> None:
    """Fill `out` with the first rows of the product of two `operands`."""
    n_in, n_tiles = block.shape[1], out.shape[1] // TILE_COLUMNS
    for row in range(0, len(out), TILE_ROWS):
        for tile in range(n_tiles):
            first = tile * (n_in + 1) * TILE_COLUMNS
            multiply_tile(block, weights, out, (first, row, tile, n_tiles, n_in, 1, 1))
