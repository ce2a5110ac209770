"""Finding the recordings in a folder."""

import os
import re
from pathlib import Path

from .._files import local_path
from . import _wfdb
from ._formats import BINARY_SUFFIXES, check_path
from ._modality import guess_modality
from ._text import NoTableError, Table

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_SIDECAR = re.compile(
    r"(?:.*[-_. ])?(?:readme|licen[cs]e|sha\d+sums|md5sums|records|annotators|info|notes|metadata"
    r"|participants|scans|channels|annotations?|labels|events|markers|tags)",
    re.I,
)


def find_recordings(folder: str | os.PathLike[str]) -> list[Path]:
    """List the recordings in a folder and its subfolders.

    Parameters
    ----------
    folder : str or path-like
        The folder to search.

    Returns
    -------
    list of Path
        In sorted order: EDF, BDF, ``.acq``, ``.npy``, ``.csv``, ``.tsv`` and ``.txt`` files,
        the last three also gzipped, and the ``.hea`` file of each WFDB record. Left out are a
        record's segments, hidden files and folders, text named as a sidecar (``README.txt``,
        ``s1_events.tsv``) unless it has an ECG or PPG column, and ``.txt`` files without rows
        of numbers. A damaged recording is listed, so that reading it reports the fault.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from biosig_noise.io import find_recordings
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ["100.hea", "100.dat", "100.atr", "night.edf", "README.txt"]:
    ...         Path(folder, name).touch()
    ...     [path.name for path in find_recordings(folder)]
    ['100.hea', 'night.edf']
    """
    root = local_path(check_path(folder))
    if not root.is_dir():
        raise NotADirectoryError(f"{root} is not a folder. Pass one that holds recordings.")
    found, visited = [], set()
    for parent, folders, names in os.walk(root, followlinks=True):
        if (place := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(place)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = [Path(parent, name) for name in names if not name.startswith(".")]
        found += _wfdb.whole_records([file for file in files if file.suffix == ".hea"])
        found += filter(_is_recording, files)
    return sorted(found)


def _is_recording(file: Path) -> bool:
    if file.suffix.lower() in BINARY_SUFFIXES:
        return True
    stem, suffix = os.path.splitext(file.name.lower().removesuffix(".gz"))  # noqa: PTH122
    if suffix not in TEXT_SUFFIXES or not file.is_file():
        return False
    is_sidecar = bool(_SIDECAR.fullmatch(stem))
    if suffix != ".txt" and not is_sidecar:
        return True
    try:
        names = Table(file, None).names
    except (ValueError, OSError) as error:
        return not is_sidecar and not isinstance(error, NoTableError)
    return not is_sidecar or any(map(guess_modality, names))
