"""How every kernel is compiled.

Users wait for that once, so kernels keep to loops and `np.empty`. A call of `np.where` or
`np.sort`, or assigning an array to a slice, takes as long to compile as five kernels without.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Threads come from `map_blocks`: numba's own pool aborts when two threads enter it.
    "nogil": True,
    # Enough to vectorise sums, while NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, and keep the result on disk where that is possible."""
    return _compiled(function, _OPTIONS)


def finite_kernel(function: Function) -> Function:
    """Compile a kernel that never meets NaN or infinity, which lets it vectorise min and max."""
    return _compiled(function, _OPTIONS | {"fastmath": True})


def _compiled(function: Function, options: dict[str, Any]) -> Function:
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)


@numba.njit(fastmath=False)
def difference(a: float, b: float) -> float:
    """Subtract without fastmath, whose reassociation loses precision at a large offset."""
    return a - b


@numba.njit(fastmath={"contract"})
def less_product(total: float, a: float, b: float) -> float:
    """Subtract a product last, and in one instruction, for a recursion that waits for `b`."""
    return total - a * b
