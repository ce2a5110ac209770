"""Telling which samples a user's corrections were made on."""

import hashlib
from typing import NamedTuple

import numpy as np

from .._validation import Floats
from ._pieces import Samples, take

_PIECES, _PIECE_SAMPLES = 32, 2**15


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

    It is a hash of their number, their rate, and where they rise and fall. Of a long signal, pieces
    from all over stand for the whole.
    """
    digest = hashlib.sha256(f"{len(signal)} {fs:.5g}".encode())
    for first in range(0, len(signal), max(_PIECE_SAMPLES, -(-len(signal) // _PIECES))):
        piece = take(signal, first, min(first + _PIECE_SAMPLES, len(signal)))
        digest.update(np.packbits([piece[1:] > piece[:-1], piece[1:] < piece[:-1]]).tobytes())
    return f"id-{digest.hexdigest()[:12]}"  # The letters keep a spreadsheet from seeing a number.
