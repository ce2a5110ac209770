"""A channel that stays in its file, and is read a slice at a time."""

from collections.abc import Iterator
from operator import index
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from .._validation import Array, Floats
from ._source import Source

ITERATED_SAMPLES = 2**16


class StoredSignal:
    """A channel's samples on disk, sliced like a 1-D array of float64.

    Get one from :func:`open_recording`. ``signal[first:end]`` reads just those samples into a new
    array, and ``numpy.asarray(signal)`` reads them all. No samples are kept and no file is held
    open, so threads can share one, and it can be pickled for a process that sees the same path.

    Attributes
    ----------
    shape : tuple of int
        ``(time,)``, missing samples included.
    ndim : int
        Always 1.
    dtype : numpy.dtype
        Always float64.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from biosig_noise.io import open_recording
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/week.npy", np.arange(1000))
    ...     signal = open_recording(f"{folder}/week.npy", fs=250).signal
    ...     signal, signal[-3:]
    (<StoredSignal: 1,000 samples>, array([997., 998., 999.]))
    """

    ndim = 1
    dtype = np.dtype(np.float64)

    def __init__(self, source: Source, channel: int, scale: float = 1.0) -> None:
        self._source, self._channel, self._scale = source, channel, scale
        self.shape = (source.length(channel),)

    def __len__(self) -> int:
        return self.shape[0]

    @overload
    def __getitem__(self, key: slice) -> Floats: ...
    @overload
    def __getitem__(self, key: int) -> np.float64: ...
    def __getitem__(self, key: slice | int) -> Any:
        if not isinstance(key, slice | int | np.integer):
            raise TypeError(
                "A stored signal takes an index or a slice, such as signal[:1000]; got "
                f"{type(key).__name__}. For more, read it whole with numpy.asarray."
            )
        if not isinstance(key, slice):
            if not -len(self) <= index(key) < len(self):
                raise IndexError(f"There is no sample {key} among {len(self):,}.")
            first = index(key) % len(self)
            return self[first : first + 1][0]
        samples = range(len(self))[key]
        if samples.step != 1:
            raise ValueError(
                f"A stored signal is sliced with a step of 1; got {samples.step}. Take the step "
                "from a slice, as in signal[:1000][::2]."
            )
        values = self._source.read(self._channel, samples)[0] if samples else np.empty(0)
        return values if self._scale == 1 else values * self._scale

    def __iter__(self) -> Iterator[np.float64]:
        # Python's fallback would open the file once for every sample.
        for first in range(0, len(self), ITERATED_SAMPLES):
            yield from self[first : first + ITERATED_SAMPLES]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A stored signal is on disk, so its array is a copy. Leave copy out.")
        return np.asarray(self[:], dtype=dtype)

    def __repr__(self) -> str:
        return f"<StoredSignal: {len(self):,} samples>"
