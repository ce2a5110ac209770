"""The folder of a batch's results, in which nothing is replaced unasked.

Each recording has a subfolder. Its ``result.json`` is written first, and lists the files that
follow, so a later run knows whose the folder is, and which files it still lacks.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterable
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from .._files import PathLike, local_path, stream_csv, write_file
from ._inputs import Input

FORMAT = 1
RECEIPT = "result.json"
SUMMARY, INDEX = "summary.csv", "index.html"

_CHECKSUMS = ".biosig-noise.json"
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.I)
_LONGEST_NAME = 60

Receipt = dict[str, Any]


def file_name(text: str, taken: Collection[str] = ()) -> str:
    """Return a name like `text` that every system allows, and whose casefold is not `taken`."""
    name = re.sub(r"[^\w-]+", "_", text).strip("_-")[:_LONGEST_NAME] or "unnamed"
    name += "_" * bool(_WINDOWS_DEVICES.fullmatch(name))
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(name for name in names if name.casefold() not in taken)


def make_folder(path: PathLike) -> Path:
    """Return a folder for results, made if need be."""
    folder = local_path(path).resolve()
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{path} is a file. Name a folder for the results.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def read_receipt(folder: Path) -> Receipt | None:
    """Return what a recording's folder says of itself, or None if it is not one of ours."""
    try:
        receipt = json.loads((folder / RECEIPT).read_bytes())
    except (OSError, ValueError):
        return None
    return receipt if isinstance(receipt, dict) and "biosig_noise_format" in receipt else None


def write_receipt(folder: Path, **contents: Any) -> None:
    """Claim a folder for a recording."""
    folder.mkdir(exist_ok=True)
    text = json.dumps({"biosig_noise_format": FORMAT, **contents}, indent=1)
    write_file(folder / RECEIPT, f"{text}\n", overwrite=True)


def is_result(file: Path) -> bool:
    """Tell whether a batch wrote a file, so that it is not taken for a recording."""
    if file.name == SUMMARY and file.with_name(_CHECKSUMS).exists():
        return True
    return file.name in (read_receipt(file.parent) or {}).get("files", ())


class ResultFolder:
    """The folder given as `out`."""

    def __init__(self, path: PathLike, inputs: Iterable[Input], *, overwrite: bool) -> None:
        self.path = make_folder(path)
        addresses = {Path(file.address).resolve() for file in inputs}
        for file in self.path / SUMMARY, self.path / INDEX:
            if file.resolve() in addresses:
                raise FileExistsError(f"{file} is an input. Choose another folder for the results.")
            is_foreign = file.exists() and _checksum(file.read_bytes()) not in self._checksums()
            if is_foreign and not overwrite:
                raise FileExistsError(
                    f"{file} exists, and is not as a batch left it. Choose another folder for the "
                    "results, or pass overwrite=True."
                )

    def receipts(self) -> dict[Path, Receipt]:
        """Return the recordings' folders that exist."""
        found = {folder: read_receipt(folder) for folder in sorted(self.path.iterdir())}
        return {folder: receipt for folder, receipt in found.items() if receipt}

    def places(self, inputs: Iterable[Input]) -> list[Path]:
        """Return each recording's folder: the one that it has, or else a free one."""
        owned = {receipt["source"]: folder for folder, receipt in self.receipts().items()}
        taken = {item.name.casefold() for item in self.path.iterdir() if not _is_vacant(item)}
        places = []
        for file in inputs:
            places.append(owned.get(file.address) or self.path / file_name(file.stem, taken))
            taken.add(places[-1].name.casefold())
        return places

    def write_summary(self, summary: pd.DataFrame) -> None:
        """Write the table and the index page."""
        from ..report import index_page

        table = BytesIO()
        stream_csv(table, summary.round(6))
        contents = {SUMMARY: table.getvalue(), INDEX: index_page(summary).encode()}
        # First, and with the old ones, so that the files count as ours wherever this stops.
        checksums = [*self._checksums()[-8:], *map(_checksum, contents.values())]
        write_file(self.path / _CHECKSUMS, json.dumps(checksums), overwrite=True)
        for name, content in contents.items():
            write_file(self.path / name, content, overwrite=True)

    def _checksums(self) -> list[str]:
        try:
            return list(json.loads((self.path / _CHECKSUMS).read_bytes()))
        except (OSError, ValueError, TypeError):
            return []


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_vacant(item: Path) -> bool:
    """Tell whether something is a folder with nothing in it but an interrupted write."""
    return item.is_dir() and all(inner.match(".*.part") for inner in item.glob("*"))
