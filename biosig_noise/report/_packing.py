"""Arrays and waveforms as short text, which ``templates/trace.js`` reads back."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from .._validation import Array, Floats
from ..preprocessing import envelope
from ._words import iso_offset

DATA_CHARACTERS = 9_500_000  # leaves room under 10 MB for the markup, styles and scripts
_LONGEST_STEP = 2**16 - 1

# A value is one byte, on a scale of its block's own. That is as fine as a screen shows, whatever
# the offset, and an outlier coarsens only its own block.
_BLOCK = 64
_TOP, _MISSING = 254, 255
CHARACTERS_PER_VALUE = (1 + 2 * 8 / _BLOCK) * 4 / 3


def pack(values: Array, dtype: str) -> str:
    """Return the base64 of values as little-endian numbers of a type such as ``"u1"``."""
    return b64encode(np.asarray(values, dtype=f"<{dtype}").tobytes()).decode()


def pack_start(time: datetime | None) -> dict[str, Any] | None:
    """Return the clock time of a first sample for ``wallClock`` in ``templates/format.js``."""
    if time is None:
        return None
    # As if it were UTC, so that the browser's own zone plays no part.
    since_1970 = time.replace(tzinfo=UTC) - datetime.fromtimestamp(0, UTC)
    return {"ms": since_1970 / timedelta(milliseconds=1), "offset": iso_offset(time.utcoffset())}


def pack_times(seconds: Floats) -> str:
    """Return rising times as steps in ms. The longest step has no time at its end."""
    laps, rests = np.divmod(np.diff(np.rint(1000 * seconds), prepend=0).astype(int), _LONGEST_STEP)
    steps = np.full(len(laps) + laps.sum(), _LONGEST_STEP)
    steps[np.cumsum(laps + 1) - 1] = rests
    return pack(steps, "u2")


def pack_trace(signal: Any, fs: float, first: int, end: int, most: int) -> dict[str, Any]:
    """Return ``signal[first:end]`` in at most `most` values, with its peaks kept."""
    values, step = envelope(signal, first, end, most)
    blocks = np.append(values, np.full(-len(values) % _BLOCK, np.nan)).reshape(-1, _BLOCK)
    lows, highs = np.fmin.reduce(blocks, axis=1), np.fmax.reduce(blocks, axis=1)
    # Halves, because the distance between two finite numbers can overflow.
    blocks /= 2
    blocks -= lows[:, None] / 2
    blocks /= np.where(highs / 2 > lows / 2, highs / 2 - lows / 2, 1)[:, None]
    blocks *= _TOP
    codes = np.fmin(blocks.round(out=blocks), _MISSING, out=blocks)
    return {
        # A bin's two values stand in the middle of its halves.
        "start": (first + (step - 1) / 2) / fs,
        "step": step / fs,
        "isEnvelope": step > 1,
        "block": _BLOCK,
        "codes": pack(codes.ravel()[: len(values)], "u1"),
        "lows": pack(lows, "f8"),
        "highs": pack(highs, "f8"),
    }
