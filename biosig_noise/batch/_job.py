"""Assessing one file of a batch. A worker may run it twice, with the same result."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .._validation import Modality
from .._version import __version__
from ..io._formats import is_remote
from ..io._wfdb import Record, record_files
from ..quality import QualityReport, assess
from ._folder import Receipt, file_name, read_receipt, write_receipt
from ._inputs import Channel, Input, OpenFile, one_line

FORMATS = ("html", "csv", "json", "wfdb")

Row = dict[str, Any]
Writer = Callable[[Path], None]


@dataclass(frozen=True)
class Settings:
    """What the results depend on."""

    channels: list[Channel] | None
    modality: Modality | None
    fs: float | None
    threshold: float
    version: str = __version__


class Outcome(NamedTuple):
    """What became of a file."""

    file: Input
    rows: list[Row]
    skipped: list[str]
    was_done: bool = False


@dataclass(frozen=True)
class Job:
    """What to do with each file."""

    settings: Settings
    formats: list[str]
    windows: bool
    overwrite: bool

    def run(self, file: Input, folder: Path | None) -> Outcome:
        """Assess a file, and write its results if there is a folder for them."""
        try:
            return self._run(file, folder)
        except Exception as error:  # whatever is wrong with one file, the rest go on
            return Outcome(file, [{"file": file.name, "error": one_line(error)}], [])

    def _run(self, file: Input, folder: Path | None) -> Outcome:
        basis = {"source": file.address, "stamp": _stamp(file), "settings": asdict(self.settings)}
        earlier = read_receipt(folder) if folder else None
        if folder and earlier and not self.overwrite:
            _check_same(earlier, basis, folder)
            wanted = [stem + ending for stem in earlier["stems"] for ending in self._endings()]
            if all((folder / name).exists() for name in wanted):
                return Outcome(file, rows_in(folder, earlier), earlier["skipped"], was_done=True)

        opened = OpenFile(file, self.settings.modality, self.settings.fs)
        rows: dict[str, Row] = {}
        writers: dict[str, Writer] = {}
        stems: list[str] = []
        for channel in self.settings.channels or opened.picks():
            row: Row = {"file": file.name, "channel": str(channel)}
            try:
                chosen, modality = opened.select(channel)
                row |= {"channel": chosen.name, "modality": modality, "fs": chosen.rate}
                if chosen.name in rows:
                    continue
                report = assess(chosen.open(), modality=modality, threshold=self.settings.threshold)
            except (ValueError, OSError) as error:
                rows[row["channel"]] = row | {"error": one_line(error)}
                continue
            stems.append(file_name(chosen.name, [*map(str.casefold, stems)]))
            rows[chosen.name] = row | report.summary().to_dict() | {"stem": stems[-1]}
            record = file.address if isinstance(chosen.source, Record) else None
            known = _writers(report, Path(file.address).name, record)
            writers |= {stems[-1] + ending: known[ending] for ending in self._endings()}

        skipped = [name for name in opened.names if name not in rows]
        receipt = basis | {"skipped": skipped, "stems": stems, "rows": list(rows.values())}
        if folder is None or not stems:
            return Outcome(file, list(rows.values()), skipped)
        self._write(folder, receipt, earlier["files"] if earlier else [], writers)
        return Outcome(file, rows_in(folder, receipt), skipped)

    def _endings(self) -> list[str]:
        tables = ["intervals", "windows"] if self.windows else ["intervals"]
        endings = {kind: [f".{table}.{kind}" for table in tables] for kind in ("csv", "json")}
        endings |= {"html": [".html"], "wfdb": [".qual"]}
        return [ending for kind in self.formats for ending in endings[kind]]

    def _write(
        self, folder: Path, receipt: Receipt, old: list[str], writers: dict[str, Writer]
    ) -> None:
        if self.overwrite:  # first, so that an interruption cannot leave old files as new ones
            for name in [*old, *writers]:
                (folder / Path(name).name).unlink(missing_ok=True)
            old = []
        write_receipt(folder, **receipt, files=sorted({*old, *writers}))
        for draft in folder.glob(".*.part"):  # of a process that was killed
            draft.unlink()
        for name, write in writers.items():
            if not (folder / name).exists():
                write(folder / name)


def rows_in(folder: Path, receipt: Receipt) -> list[Row]:
    """Return a recording's rows of the summary, each with its page if that has been written."""
    return [
        row | {"report": f"{folder.name}/{row['stem']}.html"}
        if "stem" in row and (folder / f"{row['stem']}.html").exists()
        else row
        for row in receipt["rows"]
    ]


def _writers(report: QualityReport, title: str, record: str | None) -> dict[str, Writer]:
    writers: dict[str, Writer] = {
        ".html": partial(report.to_html, title=title),
        ".qual": partial(report.to_wfdb, record=record),
    }
    for table in "intervals", "windows":
        writers[f".{table}.csv"] = partial(report.to_csv, table=table)
        writers[f".{table}.json"] = partial(report.to_json, table=table)
    return writers


def _stamp(file: Input) -> list[list[int]]:
    """Return the size and time of a recording's files, which tell if it has changed."""
    path = Path(file.address)
    if is_remote(file.address) or not path.is_file():
        return []
    files = record_files(path) if path.suffix == ".hea" else [path]
    return [[status.st_size, status.st_mtime_ns] for status in map(Path.stat, files)]


def _check_same(earlier: Receipt, basis: Receipt, folder: Path) -> None:
    changes = [
        f"{name}={earlier['settings'].get(name)!r}"
        for name, value in basis["settings"].items()
        if earlier["settings"].get(name) != value
    ]
    if changes or earlier["stamp"] != basis["stamp"]:
        how = f"with {', '.join(changes)}" if changes else "before the file changed"
        raise FileExistsError(
            f"The results in {folder} were made {how}, and are kept. Choose another folder for "
            "the results, or pass overwrite=True."
        )
