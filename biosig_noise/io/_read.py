"""Reading a channel: the steps that all formats share."""

import os
from pathlib import Path

from .._validation import check_fs, check_seconds
from . import _wfdb
from ._channels import find_channel, unique_names
from ._recording import Recording
from ._source import Source

MAX_SAMPLES = 3_000_000_000  # Nearly five weeks at 1 kHz.
RATE_TOLERANCE = 0.02
PHYSIONET_PREFIX = "physionet:"


def read_recording(
    path: str | os.PathLike[str],
    channel: str | int | None = None,
    fs: float | None = None,
    *,
    start: float | None = None,
    stop: float | None = None,
) -> Recording:
    """Read one channel of a WFDB record, from disk or from PhysioNet.

    Parameters
    ----------
    path : str or path-like
        A local record, with or without its suffix, or one on PhysioNet, spelled
        ``"physionet:mitdb/100"`` or ``"physionet:mitdb/1.0.0/100"``. Only that prefix leads
        to the network.
    channel : str or int, optional
        A name from :func:`list_channels`, in any letter case, or an index counted from 0.
        Needed if the record has several channels.
    fs : float, optional
        The sampling rate that you expect, in Hz. It is an error if the file's differs by more
        than 2%. The result has the file's rate; nothing is resampled.
    start, stop : float, optional
        The stretch to read, in seconds from the beginning, rounded to the nearest sample.
        As in a slice, `stop` is excluded and may lie past the end.

    Returns
    -------
    Recording
        The channel at its own rate, in physical units. Gaps and invalid samples are NaN, so
        that every sample keeps its time.

    Raises
    ------
    OSError
        If a file is missing or cannot be downloaded.
    ValueError
        If the record is damaged or does not fit the arguments, or the stretch is longer than
        3 billion samples.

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
    path = _check_path(path)
    source = _open(path)
    names = unique_names(source.names)
    index = find_channel(channel, names, path)
    label = f"Channel {names[index]!r} of {path}"

    rate = source.rate(index)
    if fs is not None and abs(check_fs(fs) - rate) > RATE_TOLERANCE * rate:
        raise ValueError(
            f"{label} is sampled at {rate:g} Hz, but fs={fs}. Leave fs out to use the file's "
            "rate; reading does not resample."
        )
    signal, unit = source.read(index, _stretch(start, stop, rate, source.length(index), label))
    return Recording(signal, rate, names[index], unit)


def list_channels(path: str | os.PathLike[str]) -> list[str]:
    """List a record's channels, without reading its samples.

    Parameters
    ----------
    path : str or path-like
        A record, as for :func:`read_recording`.

    Returns
    -------
    list of str
        The names in the file's order, each of which :func:`read_recording` accepts. Unnamed
        and equally named channels get their index, as in ``"channel 0"`` and ``"ECG #1"``.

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
    return unique_names(_open(_check_path(path)).names)


def _check_path(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"path must be a string or a Path, such as 'mitdb/100'; got {type(path).__name__}."
        )
    return os.fspath(path)


def _open(path: str) -> Source:
    if path.lower().startswith(PHYSIONET_PREFIX):
        return _wfdb.open_physionet(path[len(PHYSIONET_PREFIX) :])
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on a name like "~old")
    if record := _wfdb.open_local(file):
        return record
    if file.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Pass one record.{_records_in(file)}")
    if file.exists():
        raise ValueError(
            f"{path} is not a WFDB record, the one format that can be read. Pass a record's .hea "
            "file, or load the samples with another library and use them as an array."
        )
    raise FileNotFoundError(
        f"There is no record at {file.absolute()}. Check the path, or for a record on PhysioNet "
        f"write a name like 'physionet:mitdb/100'.{_records_in(file.parent)}"
    )


def _records_in(folder: Path, shown: int = 5) -> str:
    records = sorted(header.stem for header in folder.glob("*.hea"))
    more = f" and {len(records) - shown} more" if len(records) > shown else ""
    return f" The folder holds {', '.join(records[:shown])}{more}." if records else ""


def _stretch(start: float | None, stop: float | None, fs: float, length: int, label: str) -> range:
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
