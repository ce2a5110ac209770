"""NumPy's ``.npy``: samples without a rate, names or units."""

import math
from datetime import datetime
from pathlib import Path
from tokenize import TokenError

import numpy as np

from .._validation import Floats
from ._source import read_blocks

MAX_COLUMNS = 32
MAX_ROWS = 1000


class NpyFile:
    """The `Source` for ``.npy``. It is not mapped, since touched pages would stay resident."""

    def __init__(self, path: Path, fs: float | None) -> None:
        self._path, self._fs = path.absolute(), fs
        formats = np.lib.format
        with path.open("rb") as stream:
            try:
                is_first = formats.read_magic(stream) == (1, 0)
                read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
                shape, is_fortran, self._dtype = read(stream)
            except (ValueError, TypeError, SyntaxError, TokenError):
                raise ValueError(
                    f"{path} is truncated, or not a NumPy array. Save it again with numpy.save."
                ) from None
            self._offset = stream.tell()

        is_tall = len(shape) == 2 and shape[0] > shape[1]
        self._channels = min(shape) if len(shape) == 2 else 1
        if (
            self._dtype.kind not in "iuf"
            or len(shape) not in (1, 2)
            or min(shape) <= 0
            or self._channels > (MAX_COLUMNS if is_tall else MAX_ROWS)
        ):
            raise ValueError(
                f"{path} holds {self._dtype.name} of shape {shape}. Save real numbers shaped "
                f"(time,) or (channels, time), with at most {MAX_ROWS:,} channels."
            )
        self._length = max(shape)
        self._is_interleaved = is_tall != is_fortran
        stored = (path.stat().st_size - self._offset) // self._dtype.itemsize
        if stored < math.prod(shape):
            raise ValueError(
                f"{path} is truncated: it holds {stored:,} of the {math.prod(shape):,} values that "
                "its header states. Copy or save it again."
            )

    @property
    def names(self) -> list[str]:
        """An empty name for each channel."""
        return [""] * self._channels

    def rate(self, channel: int) -> float | None:
        """Return the rate that was given, if any."""
        return self._fs

    def length(self, channel: int) -> int:
        """Return the number of samples."""
        return self._length

    def unit(self, channel: int) -> str:
        """Return no unit."""
        return ""

    def start_time(self, channel: int) -> datetime | None:
        """Return None: an array has no date."""
        return None

    def check_pieces(self, channel: int) -> str | None:
        """Return no unit. The file was checked on opening."""
        return ""

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples, and no unit."""
        size = self._dtype.itemsize
        if self._is_interleaved:
            offset, columns, column = self._offset, self._channels, channel
        else:
            offset, columns, column = self._offset + channel * self._length * size, 1, 0
        signal = np.empty(len(samples))
        for first, block in read_blocks(self._path, offset, columns * size, samples):
            values = np.frombuffer(block, self._dtype)[column::columns]
            signal[first - samples.start :][: len(values)] = values
        return signal, ""
