"""What the readers share: their limits, their errors, and reading in blocks."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

BLOCK_BYTES = 2**23
MAX_GAP_SAMPLES = 50_000_000  # Nearly 14 hours at 1 kHz.
MAX_GAP_RATIO = 10
MAX_UNPACKED_BYTES = 4 * 10**9
DEFLATE_RATIO = 1032  # The most that zip and gzip can pack.


def excess_of_gaps(length: int, n_stored: int) -> str | None:
    """Return a message if the gaps between `n_stored` samples exceed the limit."""
    limit = max(MAX_GAP_SAMPLES, MAX_GAP_RATIO * n_stored)
    if length - n_stored <= limit:
        return None
    return f"Gaps would add {length - n_stored:,} missing samples, and the limit is {limit:,}."


def check_unpacked(path: Path, size: int, limit: int | None = None) -> None:
    """Raise if a file that is read whole is too large once it is unpacked."""
    if size > (limit := limit or MAX_UNPACKED_BYTES):
        raise ValueError(
            f"{path} is read whole, and unpacked it can take {size:,} bytes, past the limit of "
            f"{limit:,}. Split it, or convert it to EDF, WFDB or .npy, which are read in pieces."
        )


def check_gzip(path: Path) -> None:
    """Like `check_unpacked`, for gzip, which states its size only up to a multiple of 4 GB."""
    if path.stat().st_size * DEFLATE_RATIO > MAX_UNPACKED_BYTES:
        with decoding(path, "a gzip file"), gzip.open(path) as stream:
            while stream.tell() <= MAX_UNPACKED_BYTES and stream.read(BLOCK_BYTES):
                pass
            size = stream.tell()
        check_unpacked(path, size)


def library(name: str, path: Path, extra: str = "formats") -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"Reading {path} needs {error.name}, of the extra '{extra}'. In a clone, run: "
            f'pip install ".[{extra}]"'
        ) from None


@contextmanager
def decoding(path: Path | str, kind: str) -> Iterator[None]:
    """Put our error in place of a library's, which may quote the file."""
    try:
        yield
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception:  # On a damaged file, a decoder fails in any way at all.
        raise ValueError(
            f"{path} is truncated, damaged, or not {kind}. Copy or save it again."
        ) from None


def read_blocks(path: Path, offset: int, size: int, items: range) -> Iterator[tuple[int, bytes]]:
    """Read `items` of `size` bytes that follow `offset`. Yield each block after its first index."""
    step = max(1, BLOCK_BYTES // size)
    with path.open("rb") as stream:
        stream.seek(offset + items.start * size)
        for first in items[::step]:
            wanted = min(step, items.stop - first) * size
            if len(block := stream.read(wanted)) < wanted:
                raise ValueError(f"{path} has been truncated since it was opened. Copy it again.")
            yield first, block
