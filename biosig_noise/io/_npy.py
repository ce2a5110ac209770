"""NumPy's ``.npy``: samples without a rate, names or units."""

import math
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pandas as pd

from .._validation import Floats
from ._decoding import read_column
from ._source import Channel, Source

MAX_COLUMNS = 32
MAX_ROWS = 1000


class NpyFile(Source):
    """The `Source` for ``.npy``. It is not mapped, since touched pages would stay resident."""

    is_seekable = True

    def __init__(self, path: Path, fs: float | None) -> None:
        self._path = path.absolute()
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
        count = min(shape) if len(shape) == 2 else 1
        if (
            self._dtype.kind not in "iuf"
            or len(shape) not in (1, 2)
            or min(shape) <= 0
            or count > (MAX_COLUMNS if is_tall else MAX_ROWS)
        ):
            raise ValueError(
                f"{path} holds {self._dtype.name} of shape {shape}. Save real numbers shaped "
                f"(time,) or (channels, time), with at most {MAX_ROWS:,} channels in rows, or "
                f"{MAX_COLUMNS} in columns."
            )
        self.channels = [Channel("", fs, max(shape))] * count
        self._is_interleaved = is_tall != is_fortran
        stored = (path.stat().st_size - self._offset) // self._dtype.itemsize
        if stored < math.prod(shape):
            raise ValueError(
                f"{path} is truncated: it holds {stored:,} of the {math.prod(shape):,} values that "
                "its header states. Copy or save it again."
            )

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        offset, columns = self._offset, len(self.channels)
        if not self._is_interleaved:
            offset += channel * self.length(0) * self._dtype.itemsize
            channel, columns = 0, 1
        return read_column(self._path, offset, self._dtype, channel, columns, samples), ""

    def frame(self) -> pd.DataFrame:
        """Return all channels as columns, for when one of them holds times."""
        rows = range(self.length(0))
        return pd.DataFrame({i: self.read(i, rows)[0] for i in range(len(self.channels))})
