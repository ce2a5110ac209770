"""Choosing the reader for a path."""

import os
from contextlib import suppress
from pathlib import Path

import pandas as pd

from .._files import PathLike, local_path
from . import _bids, _mne, _wfdb, _workbook
from ._acq import AcqFile
from ._dicom import DicomFile
from ._edf import EdfFile
from ._matlab import open_matlab
from ._matrices import IshneFile, NpyFile, WavFile
from ._signatures import SIGNATURE_BYTES, format_of
from ._source import Source
from ._streams import open_embrace, open_xdf
from ._table import (
    BinaryError,
    NoTableError,
    TextFile,
    Timing,
    frame_table,
    open_parquet,
    text_table,
)

PHYSIONET_PREFIX = "physionet:"
# The format of a file whose first bytes do not tell it, as when it is damaged.
FORMAT_OF_SUFFIX = {".edf": "EDF", ".bdf": "EDF", ".acq": "BIOPAC", ".npy": "NumPy", ".wav": "WAV"}
FORMAT_OF_SUFFIX |= {".mat": "MATLAB", ".parquet": "Parquet", ".dcm": "DICOM"}
FORMAT_OF_SUFFIX |= {".xdf": "XDF", ".xdfz": "XDF", ".avro": "Avro"}
FORMAT_OF_SUFFIX |= dict.fromkeys(_workbook.SUFFIXES, "Excel") | dict.fromkeys(_mne.SUFFIXES, "MNE")


def check_path(path: object) -> str:
    """Return a path as a string."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"path must be a string or a Path, such as 'mitdb/100'; got {type(path).__name__}."
        )
    return os.fspath(path)


def is_remote(path: str) -> bool:
    """Tell whether a path names a record on PhysioNet."""
    return path.lower().startswith(PHYSIONET_PREFIX)


def is_folder(path: Path) -> bool:
    """Tell a folder to search from one that is itself a recording, as some of MNE's are."""
    return path.is_dir() and path.suffix.lower() not in _mne.FOLDER_SUFFIXES


def files_of(path: Path) -> list[Path]:
    """Return the files that make up a recording, without reading its samples."""
    if path.suffix == ".hea":
        return _wfdb.record_files(path)
    parts = [path.with_suffix(suffix) for suffix in _mne.PARTS.get(path.suffix.lower(), ())]
    inside = sorted(path.rglob("*")) if path.is_dir() and not is_folder(path) else []
    return [file for file in (path, *parts, *inside, *_bids.sidecars(path)) if file.is_file()]


def open_input(path: PathLike | pd.DataFrame, timing: Timing) -> tuple[Source, str]:
    """Open a recording or a user's table, and return it with its name for messages."""
    if isinstance(path, pd.DataFrame):
        return frame_table(path, "the DataFrame", timing), "the DataFrame"
    return open_source(check_path(path), timing), check_path(path)


def open_source(path: str, timing: Timing) -> Source:
    """Open a recording. `timing` serves where the file does not settle it."""
    if is_remote(path):
        return _wfdb.open_physionet(path[len(PHYSIONET_PREFIX) :], timing.fs)
    file = local_path(path)
    if record := _wfdb.open_local(file, timing.fs):
        return record
    if is_folder(file):
        raise IsADirectoryError(f"{path} is a folder. Pass one record.{_records_in(file)}")
    if not (file.is_file() or file.is_dir()):
        raise FileNotFoundError(
            f"There is no record at {file.absolute()}. Check the path, or for a record on "
            f"PhysioNet write a name like 'physionet:mitdb/100'.{_records_in(file.parent)}"
        )
    match _format(file):
        case "EDF" | "BDF":
            return EdfFile(file)
        case "NumPy":
            array = NpyFile(file, timing.fs)
            return array if timing.column is None else frame_table(array.frame(), path, timing)
        case "BIOPAC":
            return AcqFile(file)
        case "ISHNE":
            return IshneFile(file)
        case "WAV":
            return WavFile(file)
        case "DICOM":
            return DicomFile(file)
        case "MATLAB":
            return open_matlab(file, timing)
        case "XDF":
            return open_xdf(file, timing)
        case "Avro":
            return open_embrace(file, timing)
        case "Parquet":
            return open_parquet(file, timing)
        case "Excel":
            return _workbook.open_workbook(file, timing)
        case "MNE":
            return _mne.MneFile(file, timing.reject_by_annotation)
        case _:
            return _open_text(file, timing)  # It refuses what is not text, by the format's name.


def _format(file: Path) -> str | None:
    named = FORMAT_OF_SUFFIX.get(file.suffix.lower())
    # These lie in containers that other formats use too.
    if named == "MNE" or file.name.lower().endswith(".fif.gz"):
        return "MNE"
    if file.name.lower().endswith((".xdfz", ".xdf.gz")):
        return "XDF"
    with file.open("rb") as stream:
        content = format_of(head := stream.read(SIGNATURE_BYTES))
    if named in ("Excel", "MATLAB") and content is None and head and b"\0" not in head[:4]:
        return None  # Devices name text .xls, and "save -ascii" writes it to .mat.
    return named if content is None or (content, named) == ("zip", "Excel") else content


def _open_text(file: Path, timing: Timing) -> Source:
    try:
        return text_table(TextFile(file), timing, _bids.described_header(file))
    except (BinaryError, NoTableError):
        if file.suffix.lower() in _mne.SHARED_SUFFIXES:
            with suppress(ImportError, ValueError):
                return _mne.MneFile(file, timing.reject_by_annotation)
        if file.suffix.lower() != ".dat":
            raise
    raise FileNotFoundError(
        f"{file} is no table of text, and has no header {file.stem}.hea beside it, which a WFDB "
        "signal file needs. Copy the header there, or pass the .hea file that names this file."
    )


def _records_in(folder: Path, shown: int = 5) -> str:
    records = sorted(header.stem for header in folder.glob("*.hea"))
    more = f" and {len(records) - shown} more" if len(records) > shown else ""
    return f" The folder holds {', '.join(records[:shown])}{more}." if records else ""
