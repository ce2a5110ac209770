"""Names and folders for results."""

import re
from collections.abc import Collection
from itertools import chain, count
from pathlib import Path

from .._files import PathLike, local_path, writing
from ._receipt import RECEIPT, ReceiptError, is_named_like_result, read_receipt

SUMMARY, INDEX = "summary.csv", "index.html"
# No recording's folder has a dot in its name, so none can take these.
HRV_TABLE, HRV_PARTS = "hrv.csv", "hrv.parts"
CHECKSUMS, LEDGER, LOCK = ".biosig-noise.json", ".biosig-noise.ledger.json", ".biosig-noise.lock"

_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.I)
_LONGEST_NAME = 60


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
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def is_result(file: Path) -> bool:
    """Tell whether a batch wrote a file, so that it is not taken for a recording."""
    if file.name in (CHECKSUMS, LEDGER, LOCK) or file.match(".*.part"):
        return True
    if file.name in (SUMMARY, INDEX) and file.with_name(CHECKSUMS).exists():
        return True
    if file.name == HRV_TABLE and (file.with_name(HRV_PARTS) / CHECKSUMS).exists():
        return True
    try:
        receipt = read_receipt(file.parent)
    except ReceiptError:
        return file.name == RECEIPT or is_named_like_result(file)
    return receipt is not None and file.name in (RECEIPT, *receipt["files"])
