"""One channel's samples, with what is needed to interpret them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from .._validation import Floats, Indices, Modality, as_numbers, check_fs, check_modality
from ._clock import check_start_time
from ._samples import OtherReading
from ._stored import StoredSignal


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """One channel of a recording.

    Parameters
    ----------
    signal : ndarray of shape (time,) or StoredSignal
        The samples in physical units, stored as float64. Missing ones are NaN.
    fs : float
        The sampling rate in Hz.
    channel : str, default=""
        The channel's name.
    unit : str, default=""
        The unit of `signal`, such as ``"mV"``.
    modality : {"ecg", "ppg"}, optional
        The kind of signal. The readers take it from the channel's name, or else from the file's.
        If it is None, the channel's name decides where the recording is used.
    modality_is_guess : bool, default=False
        Whether `modality` rests on no more than the file's name or an ambiguous channel's name.
        A function's own `modality` overrules a guess, and must otherwise agree.
    start_time : datetime.datetime, optional
        The clock time of the first sample. It has a zone only where the file states one.
    other_readings : tuple, default=()
        Set by the readers, so that corrections still apply which were saved when the same file
        gave other samples.

    Examples
    --------
    >>> import numpy as np
    >>> from biosig_noise.io import Recording
    >>> Recording(np.zeros(900), fs=360, channel="MLII", unit="mV")
    <Recording 'MLII': 2.5 s at 360 Hz, in mV>
    """

    signal: Floats | StoredSignal
    fs: float
    channel: str = ""
    unit: str = ""
    modality: Modality | None = None
    modality_is_guess: bool = field(default=False, kw_only=True)
    start_time: datetime | None = field(default=None, kw_only=True)
    other_readings: tuple[OtherReading, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fs", check_fs(self.fs))
        object.__setattr__(self, "start_time", check_start_time(self.start_time))
        if self.modality is not None:
            object.__setattr__(self, "modality", check_modality(self.modality))
        if isinstance(self.signal, StoredSignal):
            return
        signal = as_numbers(self.signal, "signal").astype(np.float64, copy=False)
        if signal.ndim != 1:
            raise ValueError(f"signal has shape {signal.shape}. Pass one channel, shaped (time,).")
        object.__setattr__(self, "signal", signal)

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return len(self.signal) / self.fs

    def __repr__(self) -> str:
        name = f" {self.channel!r}" if self.channel else ""
        unit = f", in {self.unit}" if self.unit else ""
        return f"<Recording{name}: {self.duration:g} s at {self.fs:g} Hz{unit}>"


@dataclass(frozen=True, eq=False)
class Signal:
    """One channel of ECG or PPG, as `as_signal` returns it.

    Attributes
    ----------
    samples : ndarray of shape (time,) or StoredSignal
        At a constant rate, with NaN for the missing ones. Not a copy, where none is needed.
    fs : float
        The sampling rate in Hz.
    modality : {"ecg", "ppg"}
        The kind of signal.
    channel, unit : str
        Empty where the input has none.
    rows : ndarray of shape (time,) or None
        For a time index with holes or uneven steps, the row nearest to each sample, and -1
        within a hole. Otherwise None, and sample i is row i.
    start_time : datetime.datetime or None
        The clock time of the first sample, if the input states it.
    modality_is_guess : bool
        Whether `modality` rests on no more than a file's name or an ambiguous channel's name.
    modality_is_assumed : bool
        Whether nothing at all gave `modality`, so that it is ECG only by default.
    """

    # `unpack` gives these too, before anything is checked. Then `fs` is 0 if the input states no
    # rate, and `samples` may be shaped (channels, time), with their names in `channels`.
    samples: Any
    fs: float
    modality: Modality
    channel: str = ""
    unit: str = ""
    rows: Indices | None = None
    start_time: datetime | None = None
    modality_is_guess: bool = False
    modality_is_assumed: bool = False
    channels: tuple[str, ...] = ()
    other_readings: tuple[OtherReading, ...] = ()

    @property
    def known_modality(self) -> Modality | None:
        """The modality, unless it is only assumed."""
        return None if self.modality_is_assumed else self.modality
