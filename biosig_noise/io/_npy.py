"""NumPy's ``.npy``: samples without a rate, names or units."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from .._validation import Floats

MAX_COLUMNS = 32


class NpyFile:
    """The `Source` for ``.npy``, mapped so that only the stretch asked for is read."""

    def __init__(self, path: Path, fs: float | None) -> None:
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, SyntaxError, TokenError):
            raise ValueError(
                f"{path} is truncated, or not an array of numbers. Save it again with numpy.save."
            ) from None
        is_tall = array.ndim == 2 and array.shape[0] > array.shape[1]
        if (
            array.dtype.kind not in "iuf"
            or array.ndim not in (1, 2)
            or array.size == 0
            or (is_tall and array.shape[1] > MAX_COLUMNS)
        ):
            raise ValueError(
                f"{path} holds {array.dtype.name} of shape {array.shape}. Save real numbers shaped "
                "(time,) or (channels, time)."
            )
        self._rows, self._fs = np.atleast_2d(array.T if is_tall else array), fs

    @property
    def names(self) -> list[str]:
        """An empty name for each channel."""
        return [""] * len(self._rows)

    def rate(self, channel: int) -> float | None:
        """Return the rate that was given, if any."""
        return self._fs

    def length(self, channel: int) -> int:
        """Return the number of samples."""
        return self._rows.shape[1]

    def unit(self, channel: int) -> str:
        """Return no unit."""
        return ""

    def read(self, channel: int, samples: range) -> tuple[Floats, str]:
        """Return consecutive samples, and no unit."""
        return np.array(self._rows[channel, samples.start : samples.stop], np.float64), ""
