"""What the reader of a file format provides, and what the readers share."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Protocol

from .._validation import Floats

BLOCK_BYTES = 2**23
MAX_GAP_SAMPLES = 50_000_000  # Nearly 14 hours at 1 kHz.
MAX_GAP_RATIO = 10


class Source(Protocol):
    """An opened recording, whose samples are read on demand. Channels go by index."""

    @property
    def names(self) -> list[str]:
        """The channels' names as the file has them, so possibly empty or repeated."""

    def rate(self, channel: int) -> float | None:
        """Return a channel's sampling rate in Hz, or None if it is unknown."""

    def length(self, channel: int) -> int:
        """Return a channel's number of samples, missing ones included."""

    def unit(self, channel: int) -> str:
        """Return a channel's unit, or an empty string."""

    def start_time(self, channel: int) -> datetime | None:
        """Return the clock time of a channel's first sample, if the file states it."""

    def check_pieces(self, channel: int) -> str | None:
        """Check a whole channel and return its pieces' unit, or None if it must be read whole."""

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples in physical units, and their unit."""


def excess_of_gaps(length: int, n_stored: int) -> str | None:
    """Return a message if the gaps between `n_stored` samples exceed the limit."""
    limit = max(MAX_GAP_SAMPLES, MAX_GAP_RATIO * n_stored)
    if length - n_stored <= limit:
        return None
    return f"Gaps would add {length - n_stored:,} missing samples, and the limit is {limit:,}."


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
