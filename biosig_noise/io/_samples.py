"""A channel's samples, perhaps far larger than memory: taking pieces, and knowing them again."""

import hashlib
import mmap
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._validation import Array, Floats

_PIECES, _PIECE_SAMPLES = 32, 2**15


class Samples(Protocol):
    """One channel: an array, or anything else that gives a slice of itself as one."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Array: ...


def take(signal: Samples, first: int, end: int) -> Floats:
    """Return a copy of ``signal[first:end]``, and leave no page of a mapped file resident."""
    piece = np.array(signal[first:end], dtype=np.float64)
    owner: Any = signal
    while isinstance(owner, np.ndarray) and not isinstance(owner.base, mmap.mmap):
        owner = owner.base
    # Dropping a page of a copy-on-write map would drop the user's changes with it.
    if isinstance(owner, np.memmap) and owner.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        mapping: Any = owner.base
        mapping.madvise(mmap.MADV_DONTNEED)
    return piece


class OtherReading(NamedTuple):
    """The same input with its times taken at face value, its holes closed or its marks ignored.

    Corrections may have been saved on such samples, by version 0.2 or under other options.
    """

    fingerprint: str
    # The same moments, in seconds from the first sample of that reading and of the present one.
    then: Floats
    now: Floats


def fingerprint(signal: Samples, fs: float) -> str:
    """Return a name for a channel's samples, which is the same in any unit and from any file.

    It tells which samples a user's corrections were made on. It is a hash of their number, their
    rate, and where they rise and fall. Of a long signal, pieces from all over stand for the whole.
    """
    digest = hashlib.sha256(f"{len(signal)} {fs:.5g}".encode())
    for first in range(0, len(signal), max(_PIECE_SAMPLES, -(-len(signal) // _PIECES))):
        piece = take(signal, first, min(first + _PIECE_SAMPLES, len(signal)))
        digest.update(np.packbits([piece[1:] > piece[:-1], piece[1:] < piece[:-1]]).tobytes())
    return f"id-{digest.hexdigest()[:12]}"  # The letters keep a spreadsheet from seeing a number.
