"""Reading a channel: the steps that all formats share."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._files import PathLike
from .._validation import Floats, Modality, check_rate_agrees, check_seconds
from ._clock import time_after
from ._formats import open_input
from ._modality import channel_modalities, file_modality
from ._recording import Recording
from ._source import Source, find_channel, matching, unique_names
from ._stored import StoredSignal
from ._table import Timing

MAX_SAMPLES = 3_000_000_000  # Nearly five weeks at 1 kHz.


class Selection(NamedTuple):
    """A stretch of one channel, not yet read."""

    source: Source
    position: int
    name: str
    rate: float
    samples: range
    modality: Modality | None
    modality_is_guess: bool
    in_g: float | None = None  # For acceleration that is to be given in g, its unit's size.

    @property
    def start_time(self) -> datetime | None:
        """The clock time of the stretch's first sample, if the file states it."""
        return time_after(self.source.start_time(self.position), self.samples.start / self.rate)

    def read(self) -> Recording:
        """Read the samples."""
        signal, unit = self.source.read(self.position, self.samples)
        return self._recording(signal * self.in_g if self.in_g else signal, unit, self.start_time)

    def open(self) -> Recording:
        """Return the whole channel, left on disk where the format allows."""
        if (unit := self.source.check_pieces(self.position)) is None:
            return self.read()
        signal = StoredSignal(self.source, self.position, self.in_g or 1.0)
        return self._recording(signal, unit, self.source.start_time(self.position))

    def _recording(
        self, signal: Floats | StoredSignal, unit: str, start: datetime | None
    ) -> Recording:
        described = self.rate, self.name, "g" if self.in_g else unit, self.modality
        is_whole = len(signal) == self.source.length(self.position)
        return Recording(
            signal,
            *described,
            modality_is_guess=self.modality_is_guess,
            start_time=start,
            other_readings=self.source.other_readings(self.position) if is_whole else (),
        )


def read_recording(
    path: PathLike | pd.DataFrame,
    channel: str | int | None = None,
    fs: float | None = None,
    *,
    start: float | None = None,
    stop: float | None = None,
    time_column: str | int | None = None,
    time_unit: str | None = None,
    reject_by_annotation: bool = True,
) -> Recording:
    """Read one channel of a recording, from disk or from PhysioNet.

    Parameters
    ----------
    path : str, path-like or DataFrame
        A file in one of the formats that the manual lists; a WFDB record, with or without its
        suffix; one on PhysioNet, spelled ``"physionet:mitdb/100"`` or
        ``"physionet:mitdb/1.0.0/100"``; or a DataFrame, which is read like a file's table. Only
        that prefix leads to the network.
    channel : str or int, optional
        A name from :func:`list_channels`, in any letter case and with or without its part in
        brackets, or an index counted from 0. Needed if there are several channels.
    fs : float, optional
        The sampling rate in Hz, needed if the file does not settle it. It overrules a rate that
        is only inferred. Otherwise the result has the file's rate, and it is an error if `fs`
        differs from that by more than 2%.
    start, stop : float, optional
        The stretch to read, in seconds from the beginning, rounded to the nearest sample.
        As in a slice, `stop` is excluded and may lie past the end.
    time_column : str or int, optional
        A table's column of times, by name or by its index among all columns. By default it is
        found. Formats that hold no table ignore this and `time_unit`.
    time_unit : str, optional
        The unit of those times: ``"s"``, ``"ms"``, ``"us"``, ``"ns"``, ``"min"``, ``"h"``,
        ``"days"``, an amount such as ``"1/32768 s"``, or ``"hhmmss"`` for times of day written as
        one number. It overrules the file's.
    reject_by_annotation : bool, default=True
        In the formats that MNE reads, give NaN where an annotation begins with ``BAD``, as MNE's
        option of this name does. Skipped acquisition and the seams between segments always are.

    Returns
    -------
    Recording
        The channel at its own rate, in physical units. Gaps and invalid samples are NaN, so
        that every sample keeps its time. Only a table's irregular rows are resampled. Its
        ``start_time`` is the clock time of the first sample read, if the file states it.

    Raises
    ------
    OSError
        If a file is missing or cannot be downloaded.
    ImportError
        If the format needs an optional library that is not installed.
    ValueError
        If the file is damaged or ambiguous or does not fit the arguments, or the stretch is
        longer than 3 billion samples.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import wfdb
    >>> from biosig_noise.io import read_recording
    >>> samples = np.random.default_rng(0).normal(size=(3600, 2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     wfdb.wrsamp("rest", 360, ["mV", "NU"], ["II", "Pleth"], samples, write_dir=folder)
    ...     read_recording(f"{folder}/rest", "pleth", start=2, stop=6)
    <Recording 'Pleth': 4 s at 360 Hz, in NU>
    """
    timing = Timing(fs, time_column, time_unit, reject_by_annotation)
    return select(path, channel, timing, start, stop).read()


def open_recording(
    path: PathLike | pd.DataFrame,
    channel: str | int | None = None,
    fs: float | None = None,
    *,
    time_column: str | int | None = None,
    time_unit: str | None = None,
    reject_by_annotation: bool = True,
) -> Recording:
    """Open one channel of a recording, and leave its samples on disk until they are sliced.

    Parameters
    ----------
    path, channel, fs, time_column, time_unit, reject_by_annotation
        As for :func:`read_recording`. The errors are the same too, and are raised here: a
        truncated file is refused before any of it is used.

    Returns
    -------
    Recording
        For WFDB, EDF, BDF, ISHNE, WAV, ``.npy`` and MNE's formats its ``signal`` is a
        :class:`StoredSignal`. It is an array where a file has to be read whole: tables, MATLAB,
        DICOM, ``.acq``, and a WFDB record in format 8.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from biosig_noise.io import open_recording
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/week.npy", np.arange(1000))
    ...     recording = open_recording(f"{folder}/week.npy", fs=250)
    ...     recording.duration, recording.signal[500:503]
    (4.0, array([500., 501., 502.]))
    """
    timing = Timing(fs, time_column, time_unit, reject_by_annotation)
    return select(path, channel, timing, None, None).open()


def list_channels(
    path: PathLike | pd.DataFrame, *, time_column: str | int | None = None
) -> list[str]:
    """List a recording's channels, without reading its samples where the format allows.

    Parameters
    ----------
    path, time_column
        As for :func:`read_recording`.

    Returns
    -------
    list of str
        The names in the file's order, each of which :func:`read_recording` accepts. Unnamed
        and equally named channels get their index, as in ``"channel 0"`` and ``"ECG #1"``.
        A table's columns of times, counters, labels and text are not channels, and a heading
        that may be a person's name is withheld.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import wfdb
    >>> from biosig_noise.io import list_channels
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     wfdb.wrsamp("rest", 360, ["mV", "NU"], ["II", "Pleth"], np.eye(2), write_dir=folder)
    ...     list_channels(f"{folder}/rest")
    ['II', 'Pleth']
    """
    return unique_names(open_input(path, Timing(column=time_column))[0].names)


def describe_channels(
    path: PathLike | pd.DataFrame,
    fs: float | None = None,
    *,
    time_column: str | int | None = None,
    time_unit: str | None = None,
) -> pd.DataFrame:
    """Tabulate a recording's channels. Only for tables does this need the samples to be read.

    Parameters
    ----------
    path : str, path-like or DataFrame
        A recording, as for :func:`read_recording`.
    fs : float, optional
        The sampling rate in Hz, used only where the file does not settle it.
    time_column, time_unit
        As for :func:`read_recording`.

    Returns
    -------
    DataFrame
        A row for each channel: ``channel``, ``modality`` (as the file or the names say), ``fs``,
        ``unit``, ``samples`` (missing ones included), ``duration`` in seconds, and
        ``start_time``, a datetime or None. Where the rate is unknown, ``fs`` and ``duration`` are
        NaN.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import wfdb
    >>> from biosig_noise.io import describe_channels
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     wfdb.wrsamp("rest", 250, ["mV", "NU"], ["II", "PPG"], np.eye(500, 2), write_dir=folder)
    ...     describe_channels(f"{folder}/rest")
      channel modality     fs unit  samples  duration start_time
    0      II      ecg  250.0   mV      500       2.0       None
    1     PPG      ppg  250.0   NU      500       2.0       None
    """
    source, path = open_input(path, Timing(fs, time_column, time_unit))
    names = unique_names(source.names)
    indices = range(len(names))
    table = pd.DataFrame(
        {
            "channel": names,
            "modality": pd.Series([x for x, _ in channel_modalities(source, path)], dtype=object),
            "fs": np.array([source.rate(index) for index in indices], dtype=np.float64),
            "unit": [source.unit(index) for index in indices],
            "samples": [source.length(index) for index in indices],
        }
    )
    starts = pd.Series(map(source.start_time, indices), dtype=object)  # Of any year and zone.
    return table.assign(duration=table["samples"] / table["fs"], start_time=starts)


def select(
    path: PathLike | pd.DataFrame,
    channel: str | int | None,
    timing: Timing,
    start: float | None,
    stop: float | None,
) -> Selection:
    """Open a recording, and find the samples that the arguments of `read_recording` mean."""
    return select_in(*open_input(path, timing), channel, timing.fs, start, stop)


def select_in(
    source: Source,
    path: str,
    channel: str | int | None,
    fs: float | None,
    start: float | None = None,
    stop: float | None = None,
) -> Selection:
    """Like `select`, for an open recording, so that it is parsed once for all channels."""
    names = unique_names(source.names)
    if isinstance(channel, str) and not matching(channel, names):
        # A name that is withheld from listings still selects, and is then the user's own word.
        for index in matching(channel, source.written_names) if channel.strip() else []:
            names[index] = channel
    index = find_channel(channel, names, path)
    label = f"Channel {names[index]!r} of {path}"

    rate = source.rate(index)
    if rate is None:
        raise ValueError(
            f"The sampling rate of {path} is unknown: it states no single rate, and has no times "
            "in a known unit. Pass fs, in Hz, or for a table with times its time_column and "
            "time_unit."
        )
    check_rate_agrees(fs, rate, label)
    samples = _sample_range(start, stop, rate, source.length(index), label)
    modality, is_guess = channel_modalities(source, path)[index]
    modality = modality or file_modality(path, names[index])
    return Selection(source, index, names[index], rate, samples, modality, is_guess)


def _sample_range(
    start: float | None, stop: float | None, fs: float, length: int, label: str
) -> range:
    """Return the indices of the samples from `start` to `stop` seconds."""

    def index_at(seconds: float, name: str) -> int:
        return round(min(check_seconds(seconds, name, allow_zero=True) * fs, length))

    first = 0 if start is None else index_at(start, "start")
    end = length if stop is None else index_at(stop, "stop")
    if length == 0:
        raise ValueError(
            f"{label} has no samples. Check the length in its header, or fetch it again."
        )
    if end <= first:
        raise ValueError(
            f"{label} has no samples between start={start} and stop={stop}. Pass seconds from 0 "
            f"to {length / fs:g}, with start before stop."
        )
    if end - first > MAX_SAMPLES:
        raise ValueError(
            f"{label} claims {length:,} samples, and the limit for one read is {MAX_SAMPLES:,}. "
            "Correct the length in its header or, if it is true, read parts with start and stop."
        )
    return range(first, end)
