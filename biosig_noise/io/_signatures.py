"""Telling a file's format from its first bytes, whatever its suffix."""

import re

SIGNATURE_BYTES = 256
READABLE = (
    "The formats that can be read are WFDB, EDF, BDF, ISHNE, DICOM, .acq, MATLAB, WAV, .npy, "
    "XDF, EmbracePlus's Avro, Parquet, Excel, delimited text and MNE's. Export one of these, or "
    "load the samples yourself and use them as an array."
)

_SIGNATURES = {
    # A table of fixed width may open with "0" and blanks too, but has no start date and time.
    "EDF": rb"0 {7}[^\n]{160}(?:[\d ]\d\D[\d ]\d\D[\dy]{2}){2}",
    "BDF": rb"\xffBIOSEMI",
    "NumPy": rb"\x93NUMPY",
    "gzip": rb"\x1f\x8b",
    "SCP-ECG": rb".{16}SCPECG|.{8}\0\0.{2}\0\0.{2}\0{6}.{2}\0\0.{2}\0\0\x07\0\0\0\x01\0",
    "DICOM": rb".{128}DICM",
    "ISHNE": rb"ISHNE1\.0",
    "GDF": rb"GDF \d\.\d",
    "MFER": rb"@ MFR ",
    "XDF": rb"XDF:",
    "Avro": rb"Obj\x01",
    "FIF": rb"\0\0\0\x64\0\0\0\x1f",
    "TDMS": rb"TDSm",
    "FIT": rb"[\x0c\x0e].{7}\.FIT",
    "MATLAB": rb"MATLAB \d\.\d MAT-file",
    "HDF5": rb"\x89HDF",
    "Parquet": rb"PAR1[\0-\x1f]",
    "Arrow": rb"ARROW1\0",
    "SQLite": rb"SQLite format 3",
    "pickle": rb"\x80[\x02-\x05][\x95c\]}(]",
    "WAV": rb"(?:RIFF|RIFX|RF64).{4}WAVE",
    "FLAC": rb"fLaC",
    "Excel": rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|xl/)",
    "zip": rb"PK\x03\x04",
    "bzip2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "7z": rb"7z\xbc\xaf",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "PDF": rb"%PDF-",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "aECG XML": rb".*<(?:\w+:)?AnnotatedECG",
    "XML": rb"(?:\xef\xbb\xbf)?\s*<\?xml|\xff\xfe<\0\?\0x\0",
}


def format_of(head: bytes) -> str | None:
    """Return the name of the format whose files begin with these bytes, if it is a known one."""
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, head, re.S)), None)
