"""A recording's ``result.json``: whose results its folder holds, and how they were made.

``rows`` has a row for each channel, and ``files`` every file of theirs. A row's ``basis`` is the
stamp and the settings it was made from. ``stamp``, ``settings``, ``stems``, ``skipped`` and
``digest`` are those of the last run, and serve as the basis of a row that has none.

``beside`` is the stamp of an accelerometer's own file: in a basis if it was used, and of the last
run if it was looked for. ``corrections`` is the digest of that file, in both places.
``sizes`` has the bytes of the folder's first files, which may not have reached the disk.
What later versions added to format 1 is absent where it does not apply.
"""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from ..io import acceleration_files, files_of, is_remote
from ..report import SUMMARY_NUMBERS

FORMAT = 1
RECEIPT = "result.json"
_FORMAT_KEY = "biosig_noise_format"
_SHAPE = {"source": str, "stamp": list, "settings": dict, "rows": list}
_LISTS_OF_NAMES = "stems", "skipped", "files"

Receipt = dict[str, Any]
Row = dict[str, Any]
Stamp = list[list[int]]


class ReceiptError(ValueError):
    """A ``result.json`` is damaged, or of a later format."""

    def __init__(self, message: str, source: object = None) -> None:
        super().__init__(message)
        self.source = source if isinstance(source, str) else None


def read_receipt(folder: Path) -> Receipt | None:
    """Return a folder's ``result.json``, or None if no batch wrote one there."""
    file = folder / RECEIPT
    try:
        content = file.read_bytes()
    except OSError:
        return None
    damaged = (
        f"{file} is damaged. Delete its folder, and assess the recording again. First take out any "
        "corrections that you have put there."
    )
    try:
        receipt = json.loads(content)
    except ValueError:
        if _FORMAT_KEY.encode() in content or any(map(is_named_like_result, folder.iterdir())):
            raise ReceiptError(damaged) from None
        return None
    if not isinstance(receipt, dict) or _FORMAT_KEY not in receipt:
        return None
    if receipt[_FORMAT_KEY] != FORMAT:
        raise ReceiptError(
            f"{file} has format {receipt[_FORMAT_KEY]!r}, from a later version, and its results "
            "are kept. Upgrade biosig-noise, or choose another folder for the results.",
            receipt.get("source"),
        )
    if not _is_whole(receipt):
        raise ReceiptError(damaged, receipt.get("source"))
    basis = {"stamp": receipt["stamp"], "settings": receipt["settings"]}
    return receipt | {"rows": [{"basis": basis} | row for row in receipt["rows"]]}


def is_named_like_result(file: Path) -> bool:
    """Tell whether a file's name ends as only those of a batch's results do."""
    return bool(re.search(r"\.(?:(?:intervals|windows)\.\w+|hrv\.json|qual)$", file.name))


def _is_whole(receipt: Receipt) -> bool:
    try:
        return (
            all(isinstance(receipt[key], kind) for key, kind in _SHAPE.items())
            and all(isinstance(name, str) for key in _LISTS_OF_NAMES for name in receipt[key])
            and all(isinstance(size, int) for size in receipt.get("sizes", {}).values())
            and all(_is_whole_row(row, row.get("basis", receipt)) for row in receipt["rows"])
        )
    except (KeyError, TypeError, AttributeError):
        return False


def _is_whole_row(row: Row, basis: Receipt) -> bool:
    texts = row["file"], row["channel"], row["stem"] if "stem" in row else row["error"]
    return (
        all(isinstance(text, str) for text in texts)
        and all(isinstance(row.get(name, 0), int | float) for name in SUMMARY_NUMBERS)
        and all(isinstance(basis[key], _SHAPE[key]) for key in ("stamp", "settings"))
    )


def encode_receipt(receipt: Receipt) -> bytes:
    """Return the content of a ``result.json``."""
    # An entry a line, since json's own indenting is ten times slower.
    entries = ({_FORMAT_KEY: FORMAT} | receipt).items()
    lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in entries)
    return f"{{\n{lines}\n}}\n".encode()


def results_in(receipt: Receipt | None) -> dict[str, Row]:
    """Return the rows of the channels that have results, by channel."""
    return {row["channel"]: row for row in (receipt["rows"] if receipt else []) if "stem" in row}


def summary_row(row: Row, folder: Path | None) -> Row:
    """Return a row as the summary lists it, with its page if that has been written."""
    if "stem" not in row:
        return row
    settings, page = row["basis"]["settings"], f"{row['stem']}.html"
    row = {"corrected_s": 0.0} | row
    row |= {name: settings.get(name) for name in ("threshold", "version", "model")}
    if folder is None:
        return row
    row["path"] = str(folder / row["stem"])  # that of its files, without their endings
    return row | {"report": f"{folder.name}/{page}"} if (folder / page).exists() else row


def leads_of(row: Row) -> set[str]:
    """Return the channels that a result was made from."""
    return set(row["basis"]["settings"].get("leads", [row["channel"]]))


def stamp_of(address: str, *, beside: bool = False) -> Stamp:
    """Return the size and time of a recording's files, which tell if it has changed.

    With `beside`, they are those of its accelerometer's own file, if it has one.
    """
    return [[x.st_size, x.st_mtime_ns] for x in map(Path.stat, _files_of(address, beside))]


def digest_of(address: str, *, beside: bool = False) -> str:
    """Return a hash of the files that `stamp_of` stamps, which identifies them after a move."""
    whole = hashlib.sha256()
    for file in _files_of(address, beside):
        with file.open("rb") as stream:
            whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()


def _files_of(address: str, beside: bool) -> list[Path]:
    if beside:
        return [file for file in acceleration_files(address) if file.is_file()]
    return [] if is_remote(address) or not Path(address).exists() else files_of(Path(address))
