"""Keeping threads out of each other's way."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from threading import Lock, RLock
from typing import Any

from threadpoolctl import ThreadpoolController


class _Shared:
    def __init__(self) -> None:
        self.turn, self.blas_lock = RLock(), Lock()
        self.blas_users, self.blas_limit = 0, ExitStack()


@cache
def _shared(process: int) -> _Shared:
    return _Shared()  # not the parent's, whose locks a fork may have copied while they were held


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def in_turn() -> AbstractContextManager[Any]:
    """Return a context that one thread enters at a time, for a run of many brief calls.

    Two threads would only pass the GIL to and fro in it. Now the others get on with long kernels.
    """
    return _shared(os.getpid()).turn


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS for a small regression, in which NumPy's and SciPy's pools spin in turn.

    The limit is the process's, so the first thread to enter sets it, and the last lifts it.
    """
    shared = _shared(os.getpid())
    with shared.blas_lock:
        if not shared.blas_users:
            shared.blas_limit.enter_context(_blas().limit(limits=1))
        shared.blas_users += 1
    try:
        yield
    finally:
        with shared.blas_lock:
            shared.blas_users -= 1
            if not shared.blas_users:
                shared.blas_limit.close()
