"""WFDB, the format of PhysioNet: a text header that describes binary signal files."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from .annotations import SUFFIXES
from .annotations import Annotations as Annotations
from .annotations import encode_annotations as encode_annotations
from .annotations import write_annotations as write_annotations
from .folders import LocalFolder, PhysioNetFolder
from .header import parse_header
from .record import Record as Record


def header_beside(path: Path) -> Path | None:
    """Return the header of the record that `path` names or belongs to, if there is one."""
    header = path.parent / f"{_record_name(path.name)}.hea"
    if not header.is_file():
        return None
    # A MATLAB file that the header does not name is a recording of its own.
    is_apart = path.suffix == ".mat" and path.is_file()
    return None if is_apart and os.fsencode(path.name) not in header.read_bytes() else header


def open_local(path: Path, fs: float | None = None) -> Record | None:
    """Open the record that `path` names or belongs to, if there is one."""
    if header := header_beside(path):
        return Record(LocalFolder(path.parent), header.stem, fs)
    return None


def open_physionet(address: str, fs: float | None = None) -> Record:
    """Open ``database[/version][/subfolders]/record``."""
    *folders, name = address.strip().strip("/").split("/")
    if not folders or {"", ".", ".."} & {*folders, name}:
        raise ValueError(
            f"'physionet:{address}' does not name a database and a record. Write it like "
            "'physionet:mitdb/100', or with a version, 'physionet:mitdb/1.0.0/100'."
        )
    return Record(PhysioNetFolder(*folders), _record_name(name), fs)


def whole_records(headers: list[Path]) -> list[Path]:
    """Return those of a folder's headers that are not a segment of another."""
    segments = set()
    for file in headers:
        with suppress(ValueError, OSError):  # Reading the record will report it.
            header = parse_header(file.read_bytes(), str(file))
            segments |= {name for name, _ in header.segments} - {file.stem}
    return [file for file in headers if file.stem not in segments]


def record_files(header: Path) -> list[Path]:
    """Return a record's header, and the segments and signal files that it names and that exist."""
    headers: list[Path] = [header]
    signals: list[Path] = []
    with suppress(ValueError, OSError):  # Reading the record will report it.
        for file in headers:
            parsed = parse_header(file.read_bytes(), str(file))
            signals += (header.parent / signal.file for signal in parsed.signals)
            if file is header:
                segments = (header.parent / f"{name}.hea" for name, _ in parsed.segments)
                headers += filter(Path.is_file, segments)
    return sorted(filter(Path.is_file, {*headers, *signals}))


def _record_name(file_name: str) -> str:
    # Any other dot is part of the name: "100.v2" is not the record "100".
    file = PurePosixPath(file_name)
    return file.stem if file.suffix in SUFFIXES else file_name
