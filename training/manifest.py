"""The data sets that `sources.toml` lists, their records, and a digest of their files."""

import hashlib
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

MANIFEST = Path(__file__).with_name("sources.toml")
Part = Literal["fit", "validation"]


@dataclass(frozen=True)
class Source:
    """The records of one data set that serve for fitting, or those that serve for validation."""

    name: str
    folder: Path
    reader: str
    credit: str
    terms: str
    records: list[str]
    share: float = 0.0
    files: list[str] = field(default_factory=lambda: ["{record}.npz"])

    def paths(self) -> list[Path]:
        """Return every file that is read, or raise if one is missing."""
        names = {file.format(record=record) for file in self.files for record in self.records}
        paths = [self.folder / name for name in sorted(names)]
        if missing := [path for path in paths if not path.is_file()]:
            raise FileNotFoundError(
                f"{len(missing)} files of {self.name} are missing, such as {missing[0]}. Add "
                "them, or take their records out of the manifest."
            )
        return paths

    def npz_records(self) -> Iterator[dict]:
        """Yield each record as `read_record` gives it."""
        return map(read_record, self.paths())


def read_sources(
    root: Path, section: str, part: Part = "fit", manifest: Path = MANIFEST
) -> list[Source]:
    """Return the sources of one section of the manifest, such as "ecg" or "ecg_noise"."""
    sources = []
    for entry in tomllib.loads(manifest.read_text("utf-8"))[section]:
        records = {name: entry.pop(name, "").split() for name in ("fit", "validation")}
        if records[part]:
            sources.append(Source(folder=root / entry.pop("path"), records=records[part], **entry))
    return sources


def data_digest(root: Path, manifest: Path = MANIFEST) -> str:
    """Return the SHA-256 of the manifest and of all files that a model is fitted on."""
    text = manifest.read_text("utf-8")
    digest = hashlib.sha256(text.encode())
    for section in tomllib.loads(text):
        for source in read_sources(root, section, "fit", manifest):
            for path in source.paths():
                digest.update(path.read_bytes())
    return digest.hexdigest()


def read_record(path: Path) -> dict:
    """Return the arrays of an .npz record, with `signal` as floats of shape (channels, time)."""
    with np.load(path) as file:
        record = dict(file)
    raw = np.atleast_2d(record["signal"])
    # This is WFDB's code for a missing sample.
    signal = np.where((raw == -32768) & (raw.dtype == np.int16), np.nan, raw).astype(np.float64)
    return record | {"signal": signal, "fs": float(record["fs"])}


def marked(record: dict, channel: int, *names: str) -> NDArray:
    """Return which samples of a channel lie in a span that the source gave one of these names."""
    mask = np.zeros(record["signal"].shape[1], bool)
    for which, start, stop, code in record.get("spans", []):
        if which in (-1, channel) and record["span_names"][code] in names:
            mask[start:stop] = True
    return mask
