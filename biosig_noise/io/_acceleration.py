"""Finding the accelerometer that was recorded with a signal."""

import re
from itertools import islice
from pathlib import Path

import pandas as pd

from .._files import PathLike, local_path
from ._formats import is_remote, open_input, open_source
from ._modality import guess_modality
from ._read import Selection, select_in
from ._recording import Recording
from ._source import Source, unique_names
from ._table import Table, Timing

EMPATICA_G = 1 / 64
STANDARD_GRAVITY = 9.80665

_BVP = re.compile(r"(?<![a-z])bvp(?![a-z])", re.I)
_ACCELERATION = re.compile(r"\b([xyz]?)acc(?:l|el(?:eration|erometer)?)?([xyz]?)\b|\ba ?([xyz])\b")
_OTHER_SENSOR = re.compile(r"\b(?:gyro?|gyroscope|mag|magnetometer|angular)\b")
_METRES = re.compile(r"m(?:/\(?s(?:ec)?(?:\^?2|²|/s)\)?|[ .*]?s\^?-2)")


def read_acceleration(
    path: PathLike | pd.DataFrame,
    fs: float | None = None,
    *,
    start: float | None = None,
    stop: float | None = None,
    time_column: str | int | None = None,
    time_unit: str | None = None,
) -> list[Recording]:
    r"""Read the three axes of the accelerometer that belongs to a recording.

    Parameters
    ----------
    path : str, path-like or DataFrame
        A recording, as for :func:`read_recording`. The axes are its channels with names such as
        ``acc_x``, ``ax`` or ``X [mg]``, or else those of the ``ACC.csv`` beside a ``BVP.csv``.
        Of several accelerometers, the first is read.
    fs : float, optional
        The sampling rate of `path` in Hz, used only where that file does not settle it.
    start, stop : float, optional
        The stretch to read, in seconds from the beginning of the file that holds the axes.
    time_column, time_unit
        As for :func:`read_recording`. They apply to `path` alone.

    Returns
    -------
    list of Recording
        The axes x, y and z, each at its own rate. They are in g if the file states g, mg or m/s²,
        or is Empatica's. Otherwise they keep the file's values and unit.

    Raises
    ------
    ValueError
        If there are not three axes, and as for :func:`read_recording`.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from biosig_noise.io import read_acceleration
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "walk.csv")
    ...     _ = path.write_text("ppg,ax [mg],ay [mg],az [mg]\n" + "0.5,12,-40,980\n" * 100)
    ...     x, y, z = read_acceleration(path, fs=25)
    >>> z, float(z.signal[0])
    (<Recording 'az [mg]': 4 s at 25 Hz, in g>, 0.98)
    """
    source, path = open_input(path, Timing(fs, time_column, time_unit))
    if (axes := acceleration_in(source, path, start, stop)) is None:
        raise ValueError(
            f"{path} has no three axes of acceleration, named like acc_x, acc_y and acc_z, and is "
            "no BVP.csv with Empatica's ACC.csv beside it. Its channels are "
            f"{', '.join(map(repr, unique_names(source.names)))}. If three of them are the axes, "
            "read each with read_recording."
        )
    return [axis.read() for axis in axes]


def acceleration_in(
    source: Source, path: str, start: float | None = None, stop: float | None = None
) -> list[Selection] | None:
    """Like `read_acceleration`, for an open recording. The axes are unread, or None if absent."""
    axes = _axes(source, path)
    if not axes and (files := acceleration_files(path)):
        path = str(files[0])
        axes = _axes(source := open_source(path, Timing()), path)
    # No fs is checked: the source has it, and the axes need not share the signal's rate.
    return [
        select_in(source, path, index, None, start, stop)._replace(in_g=in_g, modality=None)
        for index, in_g in axes
    ] or None


def acceleration_files(path: str) -> list[Path]:
    """Return the other files that `acceleration_in` may read, without opening any."""
    file = local_path(path)
    if is_remote(path) or not (bvp := _BVP.search(file.name)) or not file.is_file():
        return []
    # The usual spellings are tried, since listing a large folder for each of its files is slow.
    words = sorted(["ACC", "acc", "Acc"], key=lambda word: word.islower() != bvp[0].islower())
    names = [_BVP.sub(word, file.name) for word in words]
    stems = [Path(name).stem for name in (*names, names[0].lower(), names[0].upper())]
    suffixes = file.suffix, file.suffix.lower(), file.suffix.upper()
    spellings = dict.fromkeys(stem + suffix for suffix in suffixes for stem in stems)
    return list(islice(filter(Path.is_file, map(file.with_name, spellings)), 1))


def _axes(source: Source, path: str) -> list[tuple[int, float | None]]:
    """Return the index of each axis, and the size of its unit in g if that is known."""
    names = source.written_names
    is_empatica = isinstance(source, Table) and names == [""] * 3 and source.rate(0) == 32
    if is_empatica and "acc" in Path(path).name.lower() and source.start_time(0):
        return [(index, EMPATICA_G) for index in range(3)]

    sensors: dict[str, dict[str, tuple[int, float | None]]] = {}
    for index, name in enumerate(names):
        in_g = _in_g(source.unit(index))
        words = " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
        words, is_named = _ACCELERATION.subn(r"acc \1\2\3", words)
        axes = re.findall(r"\b[xyz]\b", words)
        is_other = _OTHER_SENSOR.search(words) or guess_modality(name)
        # Without the word, only its unit tells a lone X from a Frank lead, and "gravity X" is none.
        if len(axes) == 1 and not is_other and (is_named or (in_g and words[0] == axes[0])):
            sensor = re.sub(r"\b[xyz]\b", "", words)
            sensors.setdefault(sensor, {}).setdefault(axes[0], (index, in_g))
    whole = [[axes[x] for x in "xyz"] for axes in sensors.values() if len(axes) == 3]
    # Shimmer writes raw counts before the calibrated values.
    return min(whole, key=lambda axes: axes[0][1] is None, default=[])


def _in_g(unit: str) -> float | None:
    # A capital G is the gauss of a magnetometer.
    return 1 / STANDARD_GRAVITY if _METRES.fullmatch(unit) else {"g": 1.0, "mg": 1e-3}.get(unit)
