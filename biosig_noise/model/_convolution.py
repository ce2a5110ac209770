"""The one operation that the networks are made of: a convolution over time, in single precision.

numba does not keep a tile of sums in vector registers by itself, and BLAS would start threads
that compete with ours. So the innermost loop is given to LLVM as vectors, which it fits to any
processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .._parallel import finite_kernel
from .._validation import Array

TILE_ROWS, TILE_COLUMNS = 6, 16  # twelve of the sixteen registers that AVX2 has
_BLOCK_ROWS = 16 * TILE_ROWS  # their inputs stay in the fastest caches


def packed(weights: Array, bias: Array) -> tuple[Array, Array]:
    """Return weights of shape (taps, inputs, outputs), and the bias, as tiles read them."""
    taps, n_in, n_out = weights.shape
    extra = (0, -n_out % TILE_COLUMNS)
    tiles = np.pad(weights, [(0, 0), (0, 0), extra]).reshape(taps, n_in, -1, TILE_COLUMNS)
    return (
        np.ascontiguousarray(tiles.transpose(2, 0, 1, 3), np.float32),
        np.pad(bias, extra).astype(np.float32),
    )


@finite_kernel
def convolve(
    x: Array, weights: Array, bias: Array, dilation: int, floor: float, adds: bool, out: Array
) -> None:
    """Write or add to `out` the convolution of ``maximum(x, floor)``, with zeros beyond its ends.

    `x` is (time, inputs), `weights` and `bias` are `packed`, and `out` is (time, len(bias)).
    """
    n, n_in = x.shape
    n_tiles, taps = weights.shape[:2]
    reach, lowest = dilation * (taps // 2), np.float32(floor)
    block = np.empty((_BLOCK_ROWS + 2 * reach) * n_in, np.float32)
    sums = np.empty((_BLOCK_ROWS, len(bias)), np.float32)
    all_in, all_out, all_sums = x.reshape(-1), out.reshape(-1), sums.reshape(-1)
    for start in range(0, n, _BLOCK_ROWS):
        rows, before = min(_BLOCK_ROWS, n - start), max(reach - start, 0) * n_in
        source, target = all_in[max(start - reach, 0) * n_in :], block[before:]
        count = min(len(source), len(target))
        block[:before] = target[count:] = 0
        for i in range(count):
            target[i] = source[i] if source[i] > lowest else lowest
        for tile in range(n_tiles):
            for row in range(0, rows, TILE_ROWS):
                _multiply_tile(block, weights, bias, sums, row, tile, dilation)
        total = all_out[start * len(bias) :]
        if adds:
            for i in range(rows * len(bias)):
                total[i] += all_sums[i]
        else:
            for i in range(rows * len(bias)):
                total[i] = all_sums[i]


@finite_kernel
def convolve_each(
    x: Array, weights: Array, bias: Array, dilation: int, floor: float, adds: bool, out: Array
) -> None:
    """Apply `convolve` to each of several signals."""
    for i in range(len(x)):
        convolve(x[i], weights, bias, dilation, floor, adds, out[i])


@intrinsic
def _multiply_tile(
    typing_context: Any,
    block: Any,
    weights: Any,
    bias: Any,
    sums: Any,
    row: Any,
    tile: Any,
    dilation: Any,
) -> Any:
    """Write one tile of `sums`: its rows of `block` at every tap, times its weights, plus bias."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        block, weights, bias, sums = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], values[:4], strict=True)
        )
        row, tile, dilation = values[4:]
        _, taps, n_in, _ = cgutils.unpack_tuple(builder, weights.shape)
        _, n_out = cgutils.unpack_tuple(builder, sums.shape)
        add, times, number = builder.add, builder.mul, row.type
        vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
        zeros, lane = vector(None), ir.IntType(32)
        first_lane = ir.VectorType(lane, TILE_COLUMNS)(None)
        multiply_add = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector, [vector] * 3),
            f"llvm.fmuladd.v{TILE_COLUMNS}f32",
        )

        def vector_at(array: Any, index: Any) -> Any:
            place = builder.gep(array.data, [times(index, number(TILE_COLUMNS))])
            return builder.bitcast(place, vector.as_pointer())

        totals = [cgutils.alloca_once(builder, vector) for _ in range(TILE_ROWS)]
        for total in totals:
            builder.store(builder.load(vector_at(bias, tile), align=4), total)
        with cgutils.for_range(builder, taps) as tap, cgutils.for_range(builder, n_in) as column:
            index = add(times(add(times(tile, taps), tap.index), n_in), column.index)
            factors = builder.load(vector_at(weights, index), align=4)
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
        tiles = builder.udiv(n_out, number(TILE_COLUMNS))
        for r, total in enumerate(totals):
            index = add(times(add(row, number(r)), tiles), tile)
            builder.store(builder.load(total), vector_at(sums, index), align=4)

    return types.void(block, weights, bias, sums, types.intp, types.intp, types.intp), generate
