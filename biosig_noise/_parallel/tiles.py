"""One tile of a matrix product in single precision, for kernels to call.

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
from numpy.typing import NDArray

TILE_ROWS, TILE_COLUMNS = 6, 16  # twelve of the sixteen registers that AVX2 has


def in_tiles(layer: NDArray[Any]) -> NDArray[np.float32]:
    """Return a layer's weights and, after them, its bias, a tile of columns at a time."""
    tiles = np.pad(layer, [(0, 0), (0, -layer.shape[1] % TILE_COLUMNS)])
    return tiles.reshape(len(layer), -1, TILE_COLUMNS).swapaxes(0, 1).astype(np.float32).ravel()


@intrinsic
def multiply_tile(typing_context: Any, block: Any, weights: Any, sums: Any, place: Any) -> Any:
    """Write one tile of `sums`: its rows of `block` at every tap, times its weights, plus bias.

    `place` has the first weight, the first row, the tile, the tiles in a row of `sums`, the values
    in a row of `block`, the taps and their dilation. No bound is checked.
    """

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
