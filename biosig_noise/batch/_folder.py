"""The folder of a batch's results, which other batches may be writing to as well.

Under the folder's lock a batch books a subfolder for each recording when it starts, and lists the
whole folder when it ends. In between, it locks only a subfolder that it adds to.
"""

import hashlib
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from filelock import FileLock

from .._files import PathLike, atomic_file, write_file, writing
from ._corrections import Found, is_corrections_file
from ._inputs import LOGGER, InputFile, is_gone
from ._ledger import Ledger
from ._listing import Receipts, failures_in, list_folder
from ._names import CHECKSUMS, LOCK, file_name, make_folder
from ._receipt import (
    RECEIPT,
    Receipt,
    ReceiptError,
    Row,
    digest_of,
    encode_receipt,
    read_receipt,
    stamp_of,
)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process or thread holds a folder's lock, and hold it."""
    lock = FileLock(folder / LOCK)
    with writing(folder / LOCK):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


class Listing(NamedTuple):
    """Where in `out` a kind of batch keeps its results, and the files that list them."""

    subfolder: str  # for the recordings' folders, the lock and the ledger
    files: Mapping[str, Callable[[list[Row]], Iterable[bytes]]]  # by name; the first is a table


class ResultFolder:
    """The folder given as `out`, for one batch."""

    def __init__(
        self, path: PathLike, listing: Listing, inputs: Sequence[InputFile], *, overwrite: bool
    ) -> None:
        out = make_folder(path)
        self._lists = {out / name: render for name, render in listing.files.items()}
        self._inputs, self._overwrite, self._batch = inputs, overwrite, uuid4().hex
        addresses = {os.path.realpath(file.address) for file in inputs}
        for file in self._lists:
            if os.path.realpath(file) in addresses:
                raise FileExistsError(f"{file} is an input. Choose another folder for the results.")
        self.path = make_folder(out / listing.subfolder)

    def book(self) -> list[Path]:
        """Return each recording's subfolder: the one that it has, or else a free one."""
        with locked(self.path):
            self._check_summary()
            receipts = self._receipts()
            ledger = self._ledger(receipts)
            taken = {item.name.casefold() for item in self.path.iterdir() if not _is_vacant(item)}
            names = {
                address: name
                for booking in ledger.bookings.values()
                for address, name in booking.items()
                if name.casefold() not in taken
            }
            taken.update(map(str.casefold, names.values()))
            names |= {source: x.name for x, held in receipts.items() if (source := _source(held))}
            names |= self._follow_moves(
                [x for x in self._inputs if x.address not in names], receipts
            )
            for file in self._inputs:
                if file.address not in names:
                    names[file.address] = file_name(file.stem, taken)
                    if not file.fault:  # an unreadable file never gets results
                        taken.add(names[file.address].casefold())
            own = {file.address: names[file.address] for file in self._inputs if not file.fault}
            ledger.bookings[self._batch] = own
            ledger.write(self.path)
        return [self.path / names[file.address] for file in self._inputs]

    def publish(
        self,
        outcomes: Mapping[InputFile, list[Row]],
        searched: list[Path],
        corrections: Found,
        *,
        all_channels: bool,
    ) -> None:
        """Note the batch's failures, and write the files that list the whole folder."""
        with locked(self.path):
            receipts = self._receipts()
            ledger = self._ledger(receipts)
            ledger.forget_absent(None if self._overwrite else searched)
            for file, rows in outcomes.items():
                ledger.record(file, rows, is_whole=self._overwrite and all_channels)
            ledger.bookings.pop(self._batch, None)
            # A batch that was killed leaves its booking, needed until its folders have receipts.
            for batch, booking in list(ledger.bookings.items()):
                if all(self.path / name in receipts for name in booking.values()):
                    del ledger.bookings[batch]
            ledger.write(self.path)
            if not ledger.bookings:  # So they are of a batch that was killed.
                for draft in self.path.glob(f".{'?' * 32}.part/"):
                    shutil.rmtree(draft, ignore_errors=True)

            addresses = {file.address for file in self._inputs}
            for receipt in receipts.values():
                if isinstance(receipt, ReceiptError) and receipt.source not in addresses:
                    LOGGER.warning("%s", receipt)
            self._check_summary()
            self._write_summary(list_folder(receipts, ledger.failures, self._inputs, corrections))

    def _receipts(self) -> Receipts:
        found: dict[Path, Receipt | ReceiptError] = {}
        for folder in sorted(self.path.glob("[!.]*")):
            try:
                if receipt := read_receipt(folder):
                    found[folder] = receipt
            except ReceiptError as error:
                found[folder] = error
        return found

    def _ledger(self, receipts: Receipts) -> Ledger:
        if ledger := Ledger.read(self.path):
            return ledger
        summary = next(iter(self._lists))
        return Ledger(failures=failures_in(summary, receipts) if self._is_ours(summary) else {})

    def _follow_moves(self, files: list[InputFile], receipts: Receipts) -> dict[str, str]:
        """Reassign the results of a moved recording to the file of the same name and content."""
        orphans: dict[str, dict[str, Path]] = defaultdict(dict)
        for folder, receipt in receipts.items():
            if isinstance(receipt, dict) and "digest" in receipt and is_gone(receipt["source"]):
                orphans[Path(receipt["source"]).name][receipt["digest"]] = folder
        names = {}
        for file in files:
            if not (alike := orphans.get(Path(file.address).name)):
                continue
            with suppress(OSError):  # Its job will report it.
                stamp = stamp_of(file.address)
                if place := alike.pop(digest_of(file.address), None):
                    _hand_over(place, file, stamp)
                    names[file.address] = place.name
        return names

    def _check_summary(self) -> None:
        for file in self._lists:
            if file.exists() and not self._overwrite and not self._is_ours(file):
                raise FileExistsError(
                    f"{file} exists, and is not as a batch left it. Move it away, choose another "
                    "folder for the results, or pass overwrite=True."
                )

    def _write_summary(self, rows: list[Row]) -> None:
        checksums = [_checksum(file) for file in self._lists if self._is_ours(file)]
        for file, render in self._lists.items():
            with atomic_file(file, overwrite=True) as stream:
                written = hashlib.sha256()
                for piece in render(rows):
                    stream.write(piece)
                    written.update(piece)
                # Save old and new checksums first, so that an interrupted write is recognised.
                checksums.append(written.hexdigest())
                write_file(self.path / CHECKSUMS, json.dumps(checksums), overwrite=True)

    def _is_ours(self, file: Path) -> bool:
        try:
            return _checksum(file) in json.loads((self.path / CHECKSUMS).read_bytes())
        except (OSError, ValueError, TypeError):
            return False


def _source(receipt: Receipt | ReceiptError) -> str | None:
    return receipt.source if isinstance(receipt, ReceiptError) else receipt["source"]


def _hand_over(folder: Path, file: InputFile, stamp: list[list[int]]) -> None:
    beside = stamp_of(file.address, beside=True), digest_of(file.address, beside=True)
    with locked(folder):
        if receipt := read_receipt(folder):
            for row in receipt["rows"]:
                row["file"] = file.name
                if row["basis"]["stamp"] == receipt["stamp"]:  # A copy has a new mtime.
                    row["basis"] = row["basis"] | {"stamp": stamp}
                if row.get("beside_digest") == beside[1]:
                    row["basis"] = row["basis"] | {"beside": beside[0]}
            moved = encode_receipt(receipt | {"source": file.address, "stamp": stamp})
            write_file(folder / RECEIPT, moved, overwrite=True)


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _is_vacant(item: Path) -> bool:
    """Tell whether something is a folder with nothing but an unfinished write, or corrections."""
    return item.is_dir() and all(
        x.match(".*.part") or x.name == LOCK or is_corrections_file(x) for x in item.glob("*")
    )
