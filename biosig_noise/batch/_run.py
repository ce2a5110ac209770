"""Running a job on many files, on any joblib backend."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from .._files import PathLike
from ._corrections import check_given, find_corrections
from ._folder import Listing, ResultFolder
from ._inputs import LOGGER, InputFile, Paths, find_inputs
from ._job import Job, Outcome
from ._names import file_name
from ._receipt import Row

_FILES_A_ROUND = 16  # for each worker, on a backend that returns nothing until all is done


def run_batch(
    job: Job,
    paths: Paths,
    out: PathLike | None,
    listing: Listing,
    *,
    corrections: PathLike | None,
    n_jobs: int | None,
    progress: bool,
) -> list[Row]:
    """Return a row for each result and each failure, in the order of `paths`."""
    from tqdm import tqdm

    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of files, or -1 for all cores; got {n_jobs!r}.")
    inputs, searched = find_inputs(paths)
    given = check_given(corrections, len(inputs))
    folder = None if out is None else ResultFolder(out, listing, inputs, overwrite=job.overwrite)
    places: Sequence[Path | None] = folder.book() if folder else [None] * len(inputs)
    pairs = list(zip(inputs, places, strict=True))
    names = {file.address: place.name if place else file_name(file.stem) for file, place in pairs}
    found = find_corrections(names, out, given)
    tasks = [(file, place, found.get(file.address, [])) for file, place in pairs]

    rows: dict[InputFile, list[Row]] = {}
    hidden = None if progress else True  # None leaves it to whether there is a terminal
    try:
        outcomes = _outcomes(job, tasks, n_jobs)
        for outcome in tqdm(outcomes, total=len(inputs), unit="file", disable=hidden, leave=False):
            _log_outcome(outcome)
            rows[outcome.file] = [row | {"file": outcome.file.name} for row in outcome.rows]
    finally:  # After Ctrl-C too, or the summary would list results that have been replaced.
        if folder:
            is_whole = job.settings.channels is None and job.settings.modality is None
            folder.publish(rows, searched, found, all_channels=is_whole)
    return [row for file in inputs for row in rows[file]]


def _outcomes(
    job: Job, tasks: list[tuple[InputFile, Path | None, list[Path]]], n_jobs: int | None
) -> Iterator[Outcome]:
    """Yield each file's outcome as soon as joblib's backend returns it."""
    calls = [delayed(job.run)(*task) for task in tasks]
    if get_active_backend()[0].supports_return_generator:
        yield from Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(calls)
        return
    with Parallel(n_jobs, batch_size=1) as parallel:
        size = _FILES_A_ROUND * effective_n_jobs(n_jobs)
        for first in range(0, len(calls), size):
            yield from parallel(calls[first : first + size])


def _log_outcome(outcome: Outcome) -> None:
    """Tell what happened to a file. A worker's own messages would not reach the user."""
    name, rows = outcome.file.name, outcome.rows

    def distinct(key: str) -> list[str]:
        return list(dict.fromkeys(row[key] for row in rows if key in row))

    picked = [f"{row['channel']} ({row['modality'].upper()})" for row in rows if "stem" in row]
    if picked:
        verb = "kept the results for" if outcome.was_done else "assessed"
        used = "".join(f", with the accelerometer ({x})" for x in distinct("acceleration"))
        used += "".join(f", with the corrections in {x}" for x in outcome.corrections)
        skipped = f"; skipped {', '.join(outcome.skipped)}" if outcome.skipped else ""
        LOGGER.info("%s: %s %s%s%s", name, verb, ", ".join(picked), used, skipped)
    for why in distinct("why_no_acceleration"):
        LOGGER.warning("%s: the accelerometer is left out: %s", name, why)
    for why in distinct("why_apart"):
        LOGGER.warning("%s: %s So each has a result of its own.", name, why)
    if errors := distinct("error"):
        LOGGER.error("%s: %s", name, " ".join(errors))
