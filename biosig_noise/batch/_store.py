"""Putting a recording's results into its folder, beside those of its other channels."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from uuid import uuid4

from .._files import writing
from ._folder import locked
from ._names import file_name
from ._receipt import RECEIPT, Receipt, Row, encode_receipt, leads_of, read_receipt, results_in

Writers = Mapping[str, Callable[[], Iterable[bytes]]]  # by the ending of the file's name

# Waiting for the disk takes longer than to assess a short recording. So its first files are left to
# the system, and the receipt has their sizes, to tell what a power cut has left of them.
_SMALL_BYTES = 2**20
_BLOCK, _ZEROS = 512, bytes(8)


def is_written(file: Path, receipt: Receipt | None) -> bool:
    """Tell whether a result's file is there, and not as a power cut leaves one.

    That is without its last blocks, or with zeros in their place. A user's edit looks otherwise.
    """
    whole = (receipt or {}).get("sizes", {}).get(file.name, 0)
    try:
        if (size := file.stat().st_size) != whole or not size:
            return size > whole or size % _BLOCK > 0
        with file.open("rb") as stream:
            stream.seek(max(size - len(_ZEROS), 0))
            return stream.read() != _ZEROS
    except OSError:
        return False


def is_outdated(row: Row, basis: Receipt) -> bool:
    """Tell whether a channel's results are to be made anew, since its corrections have changed."""
    return bool(row["basis"].get("corrections") != basis.get("corrections"))


def check_same(row: Row, basis: Receipt, folder: Path) -> None:
    """Raise unless a channel's results are those of a run on `basis`, but for new corrections."""
    made, wanted = row["basis"]["settings"], basis["settings"]
    # The choice of other channels does not affect a channel's results.
    changed = [x for x in wanted | made if made.get(x) != wanted.get(x) and x != "channels"]
    if "version" in changed:
        how = f"by another version ({made.get('version')})"
    elif "model" in changed:
        how = f"with the model {made['model']}" if "model" in made else "with the shipped model"
    elif others := [name for name in changed if name != "acceleration"]:
        was = {"reject_by_annotation": True} | made  # Its default is not recorded.
        how = f"with {', '.join(f'{name}={was.get(name)!r}' for name in others)}"
    elif row["basis"]["stamp"] != basis["stamp"]:
        how = "before the file changed"
    elif changed:
        how = f"{'with' if made.get('acceleration') else 'without'} the accelerometer"
    elif row["basis"].get("beside") != basis.get("beside"):
        how = "before the accelerometer's file changed"
    elif "corrections" in row["basis"] and "corrections" not in basis:
        raise FileExistsError(
            f"The results in {folder} were made with corrections that are not there now, and are "
            "kept. Put that file back, give it as corrections, or pass overwrite=True."
        )
    else:
        return
    raise FileExistsError(
        f"The results in {folder} were made {how}, and are kept. Choose another folder for the "
        "results, or pass overwrite=True."
    )


def own_receipt(folder: Path, address: str) -> Receipt | None:
    """Return a folder's receipt if it has one, which must be that of the recording."""
    receipt = read_receipt(folder)
    if receipt and receipt["source"] != address:
        raise FileExistsError(f"{folder} was taken for another recording. Run the batch again.")
    return receipt


def store(
    folder: Path,
    run: Receipt,
    writers: Mapping[str, Writers],
    *,
    overwrite: bool,
    channels: Iterable[str] | None,
) -> dict[str, Row]:
    """Add the rows of a run and their files, and return the rows that the folder then has.

    `writers` goes by channel. If `channels` is given, the results of any others are removed.
    """
    new = {row["channel"]: row for row in run["rows"]}
    if not folder.exists():
        rows = _with_stems({}, new)
        wanted = _by_file(rows, writers)
        if _create(folder, _receipt(run, rows, wanted), wanted):
            return rows
    with writing(folder):
        folder.mkdir(exist_ok=True)
    with locked(folder):
        earlier = own_receipt(folder, run["source"])  # anew: another batch may have been here
        rows, files = results_in(earlier), set(earlier["files"] if earlier else [])
        if overwrite:
            gone = _superseded(rows, new, channels)
            outdated = rows.keys() & {*new, *gone}
        else:
            gone, again = set(), rows.keys() & new.keys()
            for name in again:
                check_same(rows[name], new[name]["basis"], folder)
            outdated = {name for name in again if is_outdated(rows[name], new[name]["basis"])}
        stems = {rows[name]["stem"] for name in outdated}
        replaced = {name for name in files if name.partition(".")[0] in stems}
        rows = _with_stems({name: row for name, row in rows.items() if name not in gone}, new)

        wanted = _by_file(rows, writers)
        if not overwrite:
            present = {name for name in wanted if is_written(folder / name, earlier)}
            if foreign := present - files:
                raise FileExistsError(
                    f"{folder / min(foreign)} exists, and no batch wrote it. Move it away, or pass "
                    "overwrite=True."
                )
            wanted = {
                name: write for name, write in wanted.items() if name not in present - replaced
            }
        receipt = _receipt(run, rows, {*(files - replaced), *wanted})
        sizes = (earlier or {}).get("sizes", {})
        receipt["sizes"] = {x: sizes[x] for x in sorted(sizes.keys() - {*replaced, *wanted})}
        _replace(folder, receipt, wanted, replaced)
    return rows


def _with_stems(rows: Mapping[str, Row], new: Mapping[str, Row]) -> dict[str, Row]:
    """Add new rows, each with the name that its channel's files have, or else a free one."""
    rows = dict(rows)
    for name, row in new.items():
        taken = [other["stem"].casefold() for other in rows.values()]
        rows[name] = row | {"stem": rows[name]["stem"] if name in rows else file_name(name, taken)}
    return rows


def _by_file(rows: Mapping[str, Row], writers: Mapping[str, Writers]) -> Writers:
    return {
        rows[name]["stem"] + ending: write
        for name, own in writers.items()
        for ending, write in own.items()
    }


def _receipt(run: Receipt, rows: Mapping[str, Row], files: Iterable[str]) -> Receipt:
    stems = [rows[row["channel"]]["stem"] for row in run["rows"]]
    return run | {"stems": stems, "rows": list(rows.values()), "files": sorted(files)}


def _superseded(
    rows: Mapping[str, Row], new: Mapping[str, Row], channels: Iterable[str] | None
) -> set[str]:
    """Return the results of channels that are gone, or were all assessed in another grouping."""
    assessed = {name for row in new.values() for name in leads_of(row)}
    present = None if channels is None else set(channels)
    return {
        name
        for name in rows.keys() - new.keys()
        if (leads := leads_of(rows[name])) <= assessed or (present is not None and leads - present)
    }


def _create(folder: Path, receipt: Receipt, writers: Writers) -> bool:
    """Make a recording's first results appear in one step, which needs no lock.

    Return False if that fails, as when another batch is first. `_replace` then names any fault.
    """
    draft = folder.with_name(f".{uuid4().hex}.part")
    try:
        draft.mkdir()
        sizes = {x: _write(draft / x, pieces(), _SMALL_BYTES) for x, pieces in writers.items()}
        _write(draft / RECEIPT, [encode_receipt(receipt | {"sizes": sizes})], _SMALL_BYTES)
        draft.rename(folder)
    except BaseException as error:
        shutil.rmtree(draft, ignore_errors=True)
        if not isinstance(error, OSError):
            raise
        return False
    return True


def _write(file: Path, pieces: Iterable[bytes], unsynced: int = 0) -> int:
    """Write a new file and return its size. Wait for the disk if that is over `unsynced`."""
    with file.open("xb") as stream:
        if (size := sum(map(stream.write, pieces))) > unsynced:
            stream.flush()
            os.fsync(stream.fileno())
    return size


def _replace(folder: Path, receipt: Receipt, writers: Writers, replaced: set[str]) -> None:
    """Write everything aside first, so that a full disk costs none of the old results."""
    for draft in folder.glob(".*.part"):  # of a process that was killed
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    contents = {RECEIPT: lambda: [encode_receipt(receipt)], **writers}
    drafts = {name: folder / f".{uuid4().hex}.part" for name in contents}
    try:
        for name, pieces in contents.items():
            with writing(folder / name):
                _write(drafts[name], pieces())
        # In this order, an interruption leaves no file that the receipt does not list.
        for name in {*replaced, *writers}:
            (folder / Path(name).name).unlink(missing_ok=True)
        for name in contents:
            drafts[name].replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
