"""The chunks of a live signal, which must follow each other without a hole."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._validation import Array, Modality, rates_agree, time_index
from ._signal import as_signal

_ROUNDING = 1e-3  # Seconds. Times are often whole milliseconds.


@dataclass
class Chunks:
    """Checks each chunk against the stream's rate and modality, and against the chunk before it."""

    fs: float
    modality: Modality
    _last: Any = None  # The time of the latest sample, if it had one.
    _steps: int = 0
    _seconds: float = 0.0

    def samples(self, chunk: Any) -> Array:
        """Return the next chunk's samples."""
        times = None
        if type(chunk) is np.ndarray and chunk.ndim == 1 and chunk.dtype.kind in "iuf":
            # It states nothing to check, and a live device sends thousands.
            self._last = None if len(chunk) else self._last
            return chunk
        if isinstance(chunk, pd.Series | pd.DataFrame):
            times, chunk = time_index(chunk.index), chunk.reset_index(drop=True)
        signal = as_signal([chunk] if np.isscalar(chunk) else chunk, self.fs, self.modality)
        if len(signal.samples):
            self._follow(times)
        return np.asarray(signal.samples)

    def _follow(self, times: pd.Index | None) -> None:
        # Only later rows tell a lost sample from a late one, so a stream cannot fill holes itself.
        if times is None:
            self._last = None
            return
        times = times if self._last is None else times.insert(0, self._last)
        steps = np.asarray((times[1:] - times[:-1]) / pd.Timedelta(seconds=1))
        count, seconds = self._steps + len(steps), self._seconds + steps.sum()
        slack = max(0.5 / self.fs, _ROUNDING)
        keeps_rate = abs(seconds - count / self.fs) <= slack or rates_agree(
            self.fs * seconds, count
        )
        if not (keeps_rate and (abs(steps - 1 / self.fs) <= slack).all()):
            raise ValueError(
                f"The time index has a hole, or does not step at {self.fs:g} Hz. Check fs, and "
                "push a NaN for each lost sample. If only the times are uneven, push "
                "chunk.to_numpy()."
            )
        self._last, self._steps, self._seconds = times[-1], count, seconds
