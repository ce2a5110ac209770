"""Assessing one file of a batch. A worker may run it twice, with the same result."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from .. import _version
from ..io import Recording
from ..quality import DifferentHeartsError, MultichannelReport, QualityReport, assess
from ..report import RecordingPages, ReportContent
from ._corrections import FileCorrections, SavedCorrections
from ._inputs import InputFile, OpenFile, as_text, one_line
from ._leads import Accelerometer, Leads, simultaneous
from ._names import INDEX, file_name
from ._receipt import Receipt, Row, digest_of, results_in, stamp_of, summary_row
from ._settings import Settings
from ._store import Writers, check_same, is_outdated, is_written, own_receipt, store


class Assessment(NamedTuple):
    """A report, and what it is of."""

    report: QualityReport
    leads: Leads
    recordings: list[Recording]
    content: Callable[[], ReportContent]
    page: Callable[[], bytes]  # which shows the recording's other results too


class Product(Protocol):
    """What a batch makes of each report."""

    @property
    def settings(self) -> dict[str, Any]:
        """What the results depend on besides the report."""

    @property
    def endings(self) -> list[str]:
        """Those of the names of each result's files."""

    @property
    def keeps_each_lead(self) -> bool:
        """Whether channels that are assessed together have results of their own too."""

    def make(self, assessment: Assessment) -> tuple[Row, Writers]:
        """Return the entries of a result's row, and a writer of each file that it can have."""


class Outcome(NamedTuple):
    """One file's rows of the summary, and its skipped channels."""

    file: InputFile
    rows: list[Row]
    skipped: list[str]
    was_done: bool = False
    corrections: Sequence[Path] = ()


@dataclass(frozen=True)
class Job:
    """What to do with each file."""

    settings: Settings
    product: Product
    overwrite: bool

    def run(self, file: InputFile, folder: Path | None, corrections: list[Path]) -> Outcome:
        """Assess a file, and write its results if there is a folder for them."""
        try:
            if file.fault:
                raise ValueError(file.fault)
            if self.settings.version != _version.__version__:
                raise ValueError(
                    f"The worker has biosig-noise {_version.__version__}, but the batch began "
                    f"with {self.settings.version}. Install the same version on every machine."
                )
            outcome = self._run(file, folder, SavedCorrections.read(corrections))
            rows = [summary_row(row, folder) for row in outcome.rows]
            return outcome._replace(rows=rows, corrections=corrections)
        except Exception as error:  # whatever is wrong with one file, the rest go on
            return Outcome(file, [{"file": file.name, "error": one_line(error)}], [])

    def _run(self, file: InputFile, folder: Path | None, saved: SavedCorrections | None) -> Outcome:
        settings = self.settings
        # Before anything is read, so that a change during the run is noticed later.
        run: Receipt = {
            "source": file.address,
            "stamp": stamp_of(file.address),
            "beside": stamp_of(file.address, beside=True) if settings.acceleration else [],
            "settings": settings.of_run() | self.product.settings,
        } | ({"corrections": saved.digest} if saved else {})
        earlier = own_receipt(folder, file.address) if folder else None
        if folder and earlier and not self.overwrite and self._is_done(earlier, run, folder):
            done = {row["stem"]: row for row in earlier["rows"]}
            return Outcome(file, [done[x] for x in earlier["stems"]], earlier["skipped"], True)

        opened = OpenFile(file, settings.modality, settings.timing, settings.model.modality)
        wanted = self._wanted(opened, file)
        motion = Accelerometer()
        if settings.acceleration:
            motion = Accelerometer.of(opened, file.address)
        every = [leads for leads in wanted.values() if isinstance(leads, Leads)]
        # Checked first, so that another recording's corrections change no result.
        corrections = FileCorrections(saved.rows, opened.names).checked(every) if saved else None
        work = _Work(
            self, file, folder, run, None if self.overwrite else earlier, motion, corrections
        )
        rows, writers = work.results(wanted)

        taken = {*rows, *(name for leads in every for name in leads.names)}
        if not motion.has_file and any("acceleration" in row for row in rows.values()):
            taken.update(axis.channel for axis in motion.axes or [])
        skipped = [name for name in opened.names if name not in taken]
        results = {name: row for name, row in rows.items() if "stem" in row}
        if folder and results:
            run |= {"digest": digest_of(file.address), "skipped": skipped}
            run |= {"failed": len(rows) - len(results), "rows": list(results.values())}
            # Only a run on the whole file removes channels: those that the file no longer has.
            channels = opened.names if settings.channels is None else None
            stored = store(folder, run, writers, overwrite=self.overwrite, channels=channels)
            rows |= {name: stored[name] for name in results}
        return Outcome(file, list(rows.values()), skipped, was_done=not writers)

    def _wanted(self, opened: OpenFile, file: InputFile) -> dict[str, Leads | Row]:
        """Return by name what each result is made from, or the row of a channel that fails."""
        wanted: dict[str, Leads | Row] = {}
        for channel in self.settings.channels or opened.picks():
            try:
                chosen, modality = opened.select(channel)
                wanted.setdefault(chosen.name, Leads([chosen], modality))
            except (ValueError, OSError) as error:
                row = {"file": file.name, "channel": str(channel), "error": one_line(error)}
                wanted.setdefault(str(channel), row)
        if not self.settings.together:
            return wanted
        groups = simultaneous(leads for leads in wanted.values() if isinstance(leads, Leads))
        if not self.product.keeps_each_lead:
            wanted = {name: row for name, row in wanted.items() if not isinstance(row, Leads)}
        for leads in groups:
            if len(leads.chosen) > 1 and leads.name in wanted:
                raise ValueError(
                    f"A channel is named {leads.name!r}, as the result of several together would "
                    "be. Pass as channel those to assess, without that one."
                )
            wanted[leads.name] = leads
        return wanted

    def _is_done(self, earlier: Receipt, run: Receipt, folder: Path) -> bool:
        """Tell without opening the file whether the last run was this one, and went well."""
        has_failed = earlier.get("failed") or any("error" in row for row in earlier["rows"])
        is_same = all(earlier.get(key, []) == value for key, value in run.items())
        is_same &= earlier.get("corrections") == run.get("corrections")
        return is_same and not has_failed and self.has_files(earlier["stems"], folder, earlier)

    def has_files(self, stems: Iterable[str], folder: Path, receipt: Receipt | None) -> bool:
        """Tell whether some results have all the files that this job would write."""
        names = (stem + ending for stem in stems for ending in self.product.endings)
        return all(is_written(folder / name, receipt) for name in names)


class _Work:
    """The results of one run on one file, as they are made."""

    def __init__(
        self,
        job: Job,
        file: InputFile,
        folder: Path | None,
        run: Receipt,
        earlier: Receipt | None,
        motion: Accelerometer,
        corrections: FileCorrections | None,
    ) -> None:
        self._job, self._file, self._folder, self._run = job, file, folder, run
        self._earlier, self._motion, self._corrections = earlier, motion, corrections
        self._reports: dict[str, QualityReport] = {}
        self._contents: dict[str, ReportContent] = {}
        self._results: list[Leads] = []  # those that are kept or made

    def results(self, wanted: dict[str, Leads | Row]) -> tuple[dict[str, Row], dict[str, Writers]]:
        """Return by name each row, and the writers of those that are new.

        Channels that turn out to show different hearts get a result each, and none together.
        """
        made: dict[str, tuple[Row, Writers | None]] = {}
        apart: dict[str, list[str]] = {}
        every = [leads for leads in wanted.values() if isinstance(leads, Leads)]
        # Groups first, since their reports hold those of their channels.
        for leads in sorted(every, key=lambda x: len(x.chosen) == 1):
            try:
                if leads.name not in made:
                    made[leads.name] = self._result_of(leads)
            except DifferentHeartsError as error:
                apart[leads.name] = leads.names
                for channel in leads.chosen:
                    row, writers = self._result_of(Leads([channel], leads.modality))
                    made[channel.name] = row | {"why_apart": error.cause}, writers
        rows: dict[str, Row] = {}
        for name, own in wanted.items():
            names = apart.get(name, [name])
            rows |= {x: made[x][0] for x in names} if isinstance(own, Leads) else {name: own}
        return rows, {name: writers for name, (_, writers) in made.items() if writers is not None}

    def _result_of(self, leads: Leads) -> tuple[Row, Writers | None]:
        """Return a new row with the writers of its files, or else the kept row or an error's."""
        row: Row = {"file": self._file.name, "channel": leads.name, "modality": leads.modality}
        row["fs"] = leads.chosen[0].rate
        try:
            recordings = leads.open()
            motion = self._motion.beside(recordings[0])
        except (ValueError, OSError) as error:
            return row | {"error": one_line(error)}, None
        basis = self._basis(leads, motion)
        endings = set(self._job.product.endings)
        folder, kept = self._folder, results_in(self._earlier).get(leads.name)
        if folder and kept:
            check_same(kept, basis, folder)
            if is_outdated(kept, basis):  # also in the formats that an earlier run asked for
                endings.update("".join(x.suffixes) for x in folder.glob(f"{kept['stem']}.*"))
            elif self._job.has_files([kept["stem"]], folder, self._earlier):
                self._results.append(leads)
                return kept, None
        try:
            report = self._report(leads, recordings, motion)
            content, page = partial(self._content, leads), partial(self._page, leads)
            entries, writers = self._job.product.make(
                Assessment(report, leads, recordings, content, page)
            )
        except DifferentHeartsError:
            raise
        except (ValueError, OSError) as error:
            return row | {"error": one_line(error)}, None
        self._results.append(leads)
        notes = {"acceleration": motion.name, "why_no_acceleration": motion.fault}
        if self._folder and motion.has_file:
            notes["beside_digest"] = digest_of(self._file.address, beside=True)
        row |= entries | {name: text for name, text in notes.items() if text}
        row |= {"stem": "", "basis": basis}  # `store` fills in the stem.
        return row, {ending: write for ending, write in writers.items() if ending in endings}

    def _basis(self, leads: Leads, motion: Accelerometer) -> Receipt:
        """Return what a result depends on. An accelerometer counts only where it is used."""
        settings = self._job.settings.of_results() | self._job.product.settings
        settings |= {"leads": leads.names} if len(leads.chosen) > 1 else {}
        settings |= {"acceleration": True} if motion.axes else {}
        basis = {"stamp": self._run["stamp"], "settings": settings}
        basis |= {"beside": self._run["beside"]} if motion.has_file else {}
        return basis | ({"corrections": self._run["corrections"]} if self._corrections else {})

    def _report(
        self, leads: Leads, recordings: list[Recording], motion: Accelerometer
    ) -> QualityReport:
        if leads.name in self._reports:
            return self._reports[leads.name]
        report = assess(
            recordings if len(recordings) > 1 else recordings[0],
            modality=leads.modality,
            acceleration=motion.axes,
            model=self._job.settings.model.detector,
            threshold=self._job.settings.threshold,
        )
        if self._corrections:
            report = report.with_corrections(self._corrections.of(leads.names))
        if self._job.product.keeps_each_lead:
            self._reports[leads.name] = report
            if isinstance(report, MultichannelReport):
                self._reports.update(zip(leads.names, report.channels.values(), strict=True))
        return report

    def _content(self, leads: Leads) -> ReportContent:
        if leads.name not in self._contents:
            if (report := self._reports.get(leads.name)) is None:  # kept, but shown on a new page
                recordings = leads.open()
                report = self._report(leads, recordings, self._motion.beside(recordings[0]))
            self._contents[leads.name] = report.content()
        return self._contents[leads.name]

    def _page(self, leads: Leads) -> bytes:
        return self._pages.page(self._content(leads))

    @cached_property
    def _pages(self) -> RecordingPages:
        file, name = self._file, self._folder.name if self._folder else ""
        # Where two recordings have one name, so that the folder is numbered, the path tells which.
        is_ambiguous = name != file_name(file.stem) and Path(file.name).name == file.name
        return RecordingPages(
            [self._content(leads) for leads in self._results],
            as_text(file.address) if is_ambiguous else file.name,
            name=name,
            index=f"../{INDEX}",
            others=self._corrections.beside if self._corrections else None,
        )
