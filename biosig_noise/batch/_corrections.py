"""Finding each recording's file of corrections. A batch only ever reads these."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .._files import PathLike, local_path
from ..io import Correction, Corrections, as_corrections, fingerprint, unpack
from ._inputs import LOGGER, is_gone
from ._leads import Leads
from ._receipt import Receipt, ReceiptError, digest_of, read_receipt

# As the page names it, and as a browser or a spreadsheet renames it. A workbook is found, so that
# it is refused and not passed over.
_NAME = re.compile(r"(?![.~])(?:(.+)\.)?corrections[^.]*\.(?:csv|tsv|txt|xlsx?|ods)", re.I)

#: Each recording's files, by its address. More than one is an error of that recording.
Found = Mapping[str, list[Path]]


class SavedCorrections(NamedTuple):
    """A file's rows, and what tells when they have changed."""

    rows: Corrections
    digest: str

    @classmethod
    def read(cls, files: list[Path]) -> "SavedCorrections | None":
        """Read a recording's file, if it has one."""
        if len(files) > 1:
            raise ValueError(
                f"There are {len(files)} files of corrections: {', '.join(map(str, files))}. Keep "
                "one. The last that a page saved holds all its marks."
            )
        if not files:
            return None
        digest = digest_of_corrections(files)  # first, so that a change meanwhile is noticed later
        return cls(as_corrections(files[0]), digest)


class FileCorrections(NamedTuple):
    """The corrections of a file, of whose channels each result has only some."""

    rows: Corrections
    channels: list[str]

    def of(self, names: list[str]) -> Corrections:
        """Return all rows but those of the file's other channels."""
        return self.rows.without(set(self.channels) - set(names), names)

    def beside(self, names: list[str]) -> list[Correction]:
        """Return the rows that are for other channels alone."""
        rest = self.rows.without(names, set(self.channels) - set(names))
        return [row for row in rest.rows if row.channel or row.recording]

    def checked(self, results: Sequence[Leads]) -> "FileCorrections":
        """Mend the names that a spreadsheet has spoilt, and raise if the samples are others."""
        opened = [(leads.names, leads.open()) for leads in results]
        owners = {
            fingerprint(recording.signal, recording.fs): name
            for names, recordings in opened
            for name, recording in zip(names, recordings, strict=True)
        }
        mended = self._replace(rows=self.rows.renamed(self.channels, owners))
        for names, recordings in opened:
            mended.of(names).by_channel(names, [*map(unpack, recordings)])
        return mended


def digest_of_corrections(files: list[Path]) -> str:
    """Return a hash of what a recording's files hold."""
    return f"sha256:{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:16]}"


def is_corrections_file(file: Path) -> bool:
    """Tell whether a file is named like one of corrections."""
    return bool(_NAME.fullmatch(file.name))


def check_given(given: PathLike | None, n_recordings: int) -> Path | None:
    """Return the argument ``corrections`` as a path that can serve the recordings."""
    if given is None:
        return None
    if not isinstance(given, str | os.PathLike):
        raise TypeError(
            f"corrections must be a file or a folder; got {type(given).__name__}. Give a table "
            "to QualityReport.with_corrections."
        )
    path = local_path(given).absolute()
    if not path.exists():
        raise FileNotFoundError(f"There are no corrections at {path}. Check the path.")
    if not path.is_dir() and n_recordings > 1:
        raise ValueError(
            f"{given} holds one recording's corrections, but there are {n_recordings} recordings. "
            "Pass that recording alone, or the folder that holds the files of corrections."
        )
    return path


def find_corrections(names: Mapping[str, str], out: PathLike | None, given: Path | None) -> Found:
    """Return the files in the results folder or, for a recording that has any there, in `given`.

    `names` has by address what each recording's subfolder is called, unless a receipt says so.
    """
    folders = [] if out is None else [local_path(out).resolve()]
    found: dict[str, list[Path]] = {}
    for folder in folders:
        found, strays = _search(folder, folders, names)
        for file in strays:
            LOGGER.warning(
                "%s is named after no recording's folder, and is not applied. Move it into that "
                "of its recording.",
                file,
            )
    if given is None:
        return found
    if not given.is_dir():
        return found | {address: [given] for address in names}
    own, _ = _search(given, [given, *folders], names)
    if not own.keys() & names.keys():
        LOGGER.warning("%s holds no corrections that are named after these recordings.", given)
    return found | own


def _search(
    folder: Path, results: list[Path], names: Mapping[str, str]
) -> tuple[dict[str, list[Path]], list[Path]]:
    """Return the files in a folder and its subfolders, and those at its top that have no owner."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for item in sorted(folder.iterdir()):
        if item.is_dir():
            with suppress(OSError):
                by_name[item.name] += sorted(filter(is_corrections_file, item.iterdir()))
        elif match := _NAME.fullmatch(item.name):
            by_name[match[1] or ""].append(item)
    found: dict[str, list[Path]] = defaultdict(list)
    strays, digest = [], cache(_digest)
    for name, files in by_name.items():
        owners = _owners(name, results, names, digest) if files else []
        for address in owners:
            found[address] += files
        strays += [file for file in files if not owners and file.parent == folder]
    return dict(found), strays


def _owners(
    name: str, results: Iterable[Path], names: Mapping[str, str], digest: Callable[[str], str]
) -> list[str]:
    """Return the recording whose results have a name, or else those that would get it."""
    for folder in results:
        with suppress(ReceiptError):
            if name and (receipt := read_receipt(folder / name)):
                return _heirs(name, receipt, names, digest)
    return [address for address, own in names.items() if own.casefold() == name.casefold()]


def _heirs(
    name: str, receipt: Receipt, names: Mapping[str, str], digest: Callable[[str], str]
) -> list[str]:
    """Return the recording that some results were made from, wherever it has moved."""
    if (source := receipt["source"]) in names:
        return [source]
    namesakes = [address for address in names if Path(address).name == Path(source).name]
    twins = [address for address in namesakes if digest(address) == receipt.get("digest")]
    if twins and is_gone(source):
        return twins
    for address in twins or [x for x in namesakes if is_gone(source) and names[x] == name]:
        LOGGER.warning(
            "The corrections named %s are those of %s, and are not applied to %s. If it is the "
            "same recording, give their file as corrections.",
            *(name, source, address),
        )
    return [source]


def _digest(address: str) -> str:
    try:
        return digest_of(address)
    except (OSError, ValueError):  # Its job will report it.
        return ""
