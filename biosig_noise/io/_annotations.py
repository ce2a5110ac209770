"""Labels and annotations, aligned with the samples that `read_recording` returns."""

import numpy as np
import pandas as pd

from .._files import PathLike
from .._validation import Array
from ..labels import CLASS_OF_SYMBOL
from ._read import Selection, select
from ._table import Timing
from ._wfdb import Annotations, Record

QUALITIES = np.array(["clean", "noisy", "unreadable", -1], dtype=object)
CHANNELS_WITH_QUALITY_BITS = 4


def read_labels(
    path: PathLike | pd.DataFrame,
    channel: str | int | None = None,
    fs: float | None = None,
    *,
    column: str | None = None,
    start: float | None = None,
    stop: float | None = None,
    time_column: str | int | None = None,
    time_unit: str | None = None,
) -> Array:
    r"""Read a table's column of labels, one for each sample of a channel.

    Parameters
    ----------
    path, channel, fs, start, stop, time_column, time_unit
        As for :func:`read_recording`, but `channel` may be left out, for the first.
    column : str, optional
        The column's name, in any letter case. By default, the one called ``label``, ``class``
        or ``annotation``.

    Returns
    -------
    ndarray of shape (time,)
        Integers or strings, as the file has them, with -1 for an empty cell and in a gap.
        Words that differ only in letter case are one class, in lower case.
        Where irregular rows are resampled, each sample has the nearest row's label.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from biosig_noise.io import read_labels
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "walk.csv")
    ...     _ = path.write_text("time (ms),ECG,label\n0,5,0\n4,6,0\n8,9,1\n16,2,1\n")
    ...     read_labels(path)
    array([ 0,  0,  1, -1,  1])
    """
    if not isinstance(column, str | None):
        raise TypeError(f"column must be a column's name; got {column!r}.")
    timing = Timing(fs, time_column, time_unit)
    chosen = select(path, 0 if channel is None else channel, timing, start, stop)
    if (labels := chosen.source.labels(chosen.position, column, chosen.samples)) is None:
        raise ValueError(
            f"{path} is not a table, so it has no column of labels. For a WFDB record, "
            "use read_quality_annotations or read_beat_annotations."
        )
    return labels


def read_quality_annotations(
    path: PathLike,
    channel: str | int | None = None,
    *,
    extension: str = "atr",
    start: float | None = None,
    stop: float | None = None,
) -> Array:
    """Read a WFDB record's ``~`` annotations, as the quality of each sample of a channel.

    Parameters
    ----------
    path, channel, start, stop
        As for :func:`read_recording`.
    extension : str, default="atr"
        The suffix of the annotation file.

    Returns
    -------
    ndarray of shape (time,)
        ``"clean"``, ``"noisy"`` or ``"unreadable"``. These grade the noise and do not name its
        type, so they are not :class:`~biosig_noise.Label` values. A record is clean until its
        first ``~``. The format grades only the first four channels singly: later ones are -1
        unless all are clean or all unreadable.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import wfdb
    >>> from biosig_noise.io import read_quality_annotations
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     wfdb.wrsamp("rest", 360, ["mV"], ["II"], np.eye(4, 1), write_dir=folder)
    ...     wfdb.wrann("rest", "atr", np.array([2]), ["~"], np.array([1]), write_dir=folder)
    ...     read_quality_annotations(f"{folder}/rest").tolist()
    ['clean', 'clean', 'noisy', 'noisy']
    """
    chosen = select(path, channel, Timing(), start, stop)
    samples, symbols, subtypes = _annotations(chosen, path, extension)
    changes, bits = samples[symbols == "~"], np.append(0, subtypes[symbols == "~"] & 0xFF)
    if chosen.position < CHANNELS_WITH_QUALITY_BITS:
        is_noisy = bits >> chosen.position & 1
        grades = np.where(bits >> (chosen.position + CHANNELS_WITH_QUALITY_BITS) & 1, 2, is_noisy)
    else:
        grades = np.select([bits == 0, bits == 0xFF], [0, 2], default=-1)
    first, end = chosen.samples.start, chosen.samples.stop
    return np.repeat(QUALITIES[grades], np.diff([first, *changes.clip(first, end), end]))


def read_beat_annotations(
    path: PathLike,
    channel: str | int | None = None,
    *,
    extension: str = "atr",
    start: float | None = None,
    stop: float | None = None,
) -> pd.DataFrame:
    """Read a WFDB record's annotated beats, at a channel's own rate.

    Parameters
    ----------
    path, channel, start, stop
        As for :func:`read_recording`.
    extension : str, default="atr"
        The suffix of the annotation file.

    Returns
    -------
    DataFrame
        A row for each beat: ``sample``, its index in the signal that :func:`read_recording`
        returns for the same arguments, and ``symbol``, its WFDB code such as ``"N"`` or ``"V"``.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import wfdb
    >>> from biosig_noise.io import read_beat_annotations
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     wfdb.wrsamp("rest", 360, ["mV"], ["II"], np.eye(999, 1), write_dir=folder)
    ...     wfdb.wrann("rest", "atr", np.array([90, 400, 700]), list("NNV"), write_dir=folder)
    ...     read_beat_annotations(f"{folder}/rest", start=1)
       sample symbol
    0      40      N
    1     340      V
    """
    chosen = select(path, channel, Timing(), start, stop)
    samples, symbols, _ = _annotations(chosen, path, extension)
    samples = samples - chosen.samples.start
    kept = pd.Index(symbols).isin(list(CLASS_OF_SYMBOL))
    kept &= (samples >= 0) & (samples < len(chosen.samples))
    return pd.DataFrame({"sample": samples[kept], "symbol": symbols[kept]})


def _annotations(chosen: Selection, path: object, extension: str) -> Annotations:
    if not isinstance(chosen.source, Record):
        raise ValueError(
            f"{path} is not a WFDB record, so it has no annotation file. For a table's column of "
            "labels, use read_labels."
        )
    return chosen.source.annotations(chosen.position, extension)
