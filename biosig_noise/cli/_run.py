"""The command's entry point."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from ._parser import make_parser

_YOUNG_COLLECTIONS = 1000  # between two of all objects
_COMPILE = """
import gc, sys
gc.disable()
sys.path[:] = sys.argv[2:]
from biosig_noise.quality import compile_from_the_network_on
compile_from_the_network_on(sys.argv[1])
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(make_parser().parse_args(arguments))
    if arguments is not None:
        return _run(options)
    # The process is ours. Its libraries are a million objects, which the collector would go through
    # time and again as they load, and once more at the exit.
    gc.set_threshold(*gc.get_threshold()[:2], _YOUNG_COLLECTIONS)
    # The demo is most users' first call, and most of a first call is compiling.
    shares_the_wait = options["command"] == "demo" and (os.cpu_count() or 1) > 1
    try:
        with _compiling_beside(options["modality"]) if shares_the_wait else nullcontext():
            return _run(options)
    finally:
        gc.freeze()


def _run(options: dict[str, Any]) -> int:
    from ._commands import run  # only now, so that --help and a slip wait for no import

    return run(**options)


def _compiling_beside(modality: str) -> AbstractContextManager[Any]:
    """Have a second process compile what this one needs last. Nothing depends on its success.

    It is waited for, and never killed, which could leave numba's cache half written.
    """
    from subprocess import DEVNULL, Popen

    command = [sys.executable or "", "-c", _COMPILE, modality, *sys.path]
    try:
        return Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    except OSError:
        return nullcontext()
