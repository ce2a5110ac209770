"""The one operation that the networks are made of: a convolution over time, in single precision.

numba does not keep a tile of sums in vector registers by itself, and BLAS would start threads
that compete with ours. So the innermost loop is given to LLVM as vectors, which it fits to any
processor.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .._parallel import finite_kernel
from .._validation import Array, Indices

TILE_ROWS, TILE_COLUMNS = 6, 16  # twelve of the sixteen registers that AVX2 has
_BLOCK_ROWS = 16 * TILE_ROWS  # their inputs stay in the fastest caches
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


def packed(layer: Array) -> Array:
    """Return a layer's weights and, after them, its bias, a tile of columns at a time."""
    tiles = np.pad(layer, [(0, 0), (0, -layer.shape[1] % TILE_COLUMNS)])
    return tiles.reshape(len(layer), -1, TILE_COLUMNS).swapaxes(0, 1).astype(np.float32).ravel()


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
                count = min(len(given), len(copy))
                for i in range(before):
                    block[i] = 0
                for i in range(count):
                    copy[i] = given[i] if given[i] > lowest else lowest
                after = copy[count : count + (reach + TILE_ROWS) * n_in]
                for i in range(len(after)):
                    after[i] = 0
                for tile in range(n_tiles):
                    own = first + tile * (taps * n_in + 1) * TILE_COLUMNS
                    for row in range(0, rows, TILE_ROWS):
                        _multiply_tile(
                            block, weights, sums, (own, row, tile, n_tiles, n_in, taps, dilation)
                        )
                if n_out % TILE_COLUMNS:  # close the gaps that whole tiles have left
                    for row in range(rows):
                        for i in range(n_out):
                            sums[row * n_out + i] = sums[row * n_tiles * TILE_COLUMNS + i]
                out = memory[origin + target * n_frames + start * n_out :]
                for i in range(rows * n_out):
                    out[i] = out[i] + sums[i] if adds else sums[i]
            origin += size * n_frames


@intrinsic
def _multiply_tile(typing_context: Any, block: Any, weights: Any, sums: Any, place: Any) -> Any:
    """Write one tile of `sums`: its rows of `block` at every tap, times its weights, plus bias."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        block, weights, sums = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], values[:3], strict=True)
        )
        first, row, tile, n_tiles, n_in, taps, dilation = cgutils.unpack_tuple(builder, values[3])
        own_weights = builder.gep(weights.data, [first])
        add, times, number = builder.add, builder.mul, row.type
        vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        zeros, lane = vector(None), ir.IntType(32)
        first_lane = ir.VectorType(lane, TILE_COLUMNS)(None)
        multiply_add = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector, [vector] * 3),
            f"llvm.fmuladd.v{TILE_COLUMNS}f32",
        )

        def vector_at(data: Any, index: Any) -> Any:
            address = builder.gep(data, [times(index, number(TILE_COLUMNS))])
            return builder.bitcast(address, vector.as_pointer())

        totals = [cgutils.alloca_once(builder, vector) for _ in range(TILE_ROWS)]
        for total in totals:
            builder.store(builder.load(vector_at(own_weights, times(taps, n_in)), align=4), total)
        with cgutils.for_range(builder, taps) as tap, cgutils.for_range(builder, n_in) as column:
            index = add(times(tap.index, n_in), column.index)
            factors = builder.load(vector_at(own_weights, index), align=4)
            for r, total in enumerate(totals):
                time = add(add(row, number(r)), times(tap.index, dilation))
                value = builder.load(
                    builder.gep(block.data, [add(times(time, n_in), column.index)])
                )
                spread = builder.insert_element(zeros, value, lane(0))
                spread = builder.shuffle_vector(spread, zeros, first_lane)
                builder.store(
                    builder.call(multiply_add, [spread, factors, builder.load(total)]), total
                )
        for r, total in enumerate(totals):
            index = add(times(add(row, number(r)), n_tiles), tile)
            builder.store(builder.load(total), vector_at(sums.data, index), align=4)

    return types.void(block, weights, sums, place), generate
