"""The one operation that the networks are made of: a convolution over time, in single precision."""

from typing import NamedTuple

import numpy as np

from .._parallel import TILE_COLUMNS, TILE_ROWS, finite_kernel, multiply_tile
from .._validation import Array, Indices

_BLOCK_ROWS = 8 * TILE_ROWS  # their inputs stay in the fastest caches
_NO_FLOOR = float(np.finfo(np.float32).min)


class Layer(NamedTuple):
    """One convolution. The places of its arrays, and their `frames`, count for each input frame."""

    source: int
    target: int
    frames: int
    n_in: int
    n_out: int
    weights: int  # the place of the first
    taps: int
    dilation: int
    rectifies: bool
    adds: bool


@finite_kernel
def convolve(memory: Array, lengths: Indices, size: int, layers: Indices, weights: Array) -> None:
    """Apply each `Layer` in turn to some signals, with zeros beyond their ends.

    They lie one after another in `memory`, which has `size` values for each of their frames.
    """
    for k in range(len(layers)):
        source, target, frames, n_in, n_out, first, taps, dilation, rectifies, adds = layers[k]
        lowest, n_tiles = np.float32(0 if rectifies else _NO_FLOOR), -(-n_out // TILE_COLUMNS)
        reach, origin = dilation * (taps // 2), 0
        block = np.empty((_BLOCK_ROWS + 2 * reach) * n_in, np.float32)
        sums = np.empty(_BLOCK_ROWS * n_tiles * TILE_COLUMNS, np.float32)
        for signal in range(len(lengths)):
            n_frames = lengths[signal]
            n, place = frames * n_frames, origin + source * n_frames
            x = memory[place : place + n * n_in]
            for start in range(0, n, _BLOCK_ROWS):
                rows, before = min(_BLOCK_ROWS, n - start), max(reach - start, 0) * n_in
                given, copy = x[max(start - reach, 0) * n_in :], block[before:]
                out = memory[origin + target * n_frames + start * n_out :]
                # Most blocks of a linear layer need no copy, on the way in or out.
                is_inside = not rectifies and not before and len(given) >= len(block)
                is_direct = not adds and not n_out % TILE_COLUMNS and not rows % TILE_ROWS
                if not is_inside:
                    count = min(len(given), len(copy))
                    for i in range(before):
                        block[i] = 0
                    for i in range(count):
                        copy[i] = given[i] if given[i] > lowest else lowest
                    after = copy[count : count + (reach + TILE_ROWS) * n_in]
                    for i in range(len(after)):
                        after[i] = 0
                values, results = given if is_inside else block, out if is_direct else sums
                for tile in range(n_tiles):
                    own = first + tile * (taps * n_in + 1) * TILE_COLUMNS
                    for row in range(0, rows, TILE_ROWS):
                        multiply_tile(
                            values,
                            weights,
                            results,
                            (own, row, tile, n_tiles, n_in, taps, dilation),
                        )
                if n_out % TILE_COLUMNS:  # close the gaps that whole tiles have left
                    for row in range(rows):
                        for i in range(n_out):
                            sums[row * n_out + i] = sums[row * n_tiles * TILE_COLUMNS + i]
                for i in range(0 if is_direct else rows * n_out):
                    out[i] = out[i] + sums[i] if adds else sums[i]
            origin += size * n_frames
