"""Heart rate variability over many files, as one table."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .._files import PathLike
from .._validation import check_share
from ..hrv import MIN_COVERAGE, check_window, hrv_table
from ..io import Timing
from ..quality import NoiseDetector
from ..report import ROWS_AT_ONCE, cells_of, joined_csv_pieces
from ._folder import Listing
from ._inputs import LOGGER, Channel, Paths
from ._job import Assessment, Job
from ._names import HRV_PARTS, HRV_TABLE
from ._receipt import Row
from ._run import run_batch
from ._settings import Settings
from ._store import Writers

_ENDING = ".hrv.json"
_NAMES, _NOTES = ["file", "channel", "modality"], ["error", "version"]
_OF_RESULT = [*_NAMES, *_NOTES]
_TIMES = ["start_time", "end_time"]
_MEASURES = ["heart_rate", "sdnn", "rmssd", "pnn50", "lf", "hf", "lf_hf", "sd1", "sd2"]
_OF_WINDOW = ["start", "end", *_TIMES, "coverage", "n_intervals", *_MEASURES, "corrected_share"]
_COLUMNS = [*_NAMES, *_OF_WINDOW, *_NOTES]

Columns = dict[str, list[Any]]  # a table as JSON holds it, with None for NaN


def hrv_files(
    paths: Paths,
    out: PathLike | None = None,
    *,
    window: float | None = 300,
    min_coverage: float = MIN_COVERAGE,
    channel: Channel | Sequence[Channel] | None = None,
    modality: str | None = None,
    fs: float | None = None,
    time_column: str | int | None = None,
    time_unit: str | None = None,
    reject_by_annotation: bool = True,
    together: bool = True,
    acceleration: bool = True,
    model: PathLike | NoiseDetector | None = None,
    threshold: float | None = None,
    corrections: PathLike | None = None,
    overwrite: bool = False,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Return the heart rate and its variability in each window of many files, as one table.

    It is a batch like `assess_files`, and may share its folder: a file that cannot be read gets a
    row with its error, and the same call resumes.

    Parameters
    ----------
    paths : str, path-like or list of them
        Recordings, and folders to search for them.
    out : str or path-like, optional
        The folder for ``hrv.csv``, the table of all recordings so far, and for each recording's
        part of it. By default, nothing is written.
    window, min_coverage
        As in `hrv_table`.
    channel, modality, fs, time_column, time_unit, reject_by_annotation
        As in `assess_files`.
    together : bool, default=True
        Take the beats from a file's simultaneous channels of one modality and rate together.
        False gives each channel rows of its own, as do channels that show different hearts.
    acceleration, model, threshold, corrections, overwrite, n_jobs, progress
        As in `assess_files`.

    Returns
    -------
    pandas.DataFrame
        A row for each window, in the order of `paths`: ``file``, ``channel``, ``modality``, the
        columns of `hrv_table`, ``error`` (empty if there was none), and the package's ``version``
        that made the row. Since a cohort may mix zones, ``start_time`` and ``end_time`` are
        ISO 8601 text, empty where a file has no start. ``corrected_share`` is 0 where it has no
        corrections.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import biosig_noise as bn
    >>> ecg = bn.datasets.simulate_ecg(120, 250, heart_rate=70, random_state=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/ecg.npy", ecg)
    ...     table = bn.batch.hrv_files(folder, fs=250, window=60)
    >>> table[["modality", "start", "end", "heart_rate"]].round(-1)
      modality  start    end  heart_rate
    0      ecg    0.0   60.0        70.0
    1      ecg   60.0  120.0        70.0
    """
    settings = Settings.of(
        channel,
        modality,
        Timing(fs, time_column, time_unit, reject_by_annotation),
        threshold,
        model,
        together=together,
        acceleration=acceleration,
    )
    tables = _Tables(check_window(window), check_share(min_coverage, "min_coverage"), out is None)
    job, listing = Job(settings, tables, overwrite), Listing(HRV_PARTS, {HRV_TABLE: _cohort_csv})
    rows = run_batch(
        job, paths, out, listing, corrections=corrections, n_jobs=n_jobs, progress=progress
    )
    table = pd.concat(_parts(rows), ignore_index=True)
    told = {row.get("error", "") for row in rows} | {""}
    for name, error in table.loc[~table["error"].isin(told), ["file", "error"]].to_numpy():
        LOGGER.error("%s: %s", name, error)
    return table


@dataclass(frozen=True)
class _Tables:
    """The `Product` of `hrv_files`: each report's table, in a file or else in its row."""

    window: float | None
    min_coverage: float
    is_in_row: bool
    keeps_each_lead = False

    @property
    def settings(self) -> dict[str, Any]:
        return {"window": self.window, "min_coverage": self.min_coverage}

    @property
    def endings(self) -> list[str]:
        return [_ENDING]

    def make(self, assessment: Assessment) -> tuple[Row, Writers]:
        table = hrv_table(assessment.recordings, report=assessment.report, **self.settings)
        columns = {name: cells_of(column, decimals=None) for name, column in table.items()}
        if self.is_in_row:
            return {"windows": columns}, {}
        return {}, {_ENDING: lambda: [json.dumps(columns).encode()]}


def _cohort_csv(rows: list[Row]) -> Iterator[bytes]:
    texts = [row.get(name, "") for row in rows for name in (*_OF_RESULT, "path")]
    return joined_csv_pieces(_parts(rows), texts)


def _parts(rows: Iterable[Row]) -> Iterator[pd.DataFrame]:
    """Yield the results' windows a part at a time, so that no cohort is too large to write."""
    part: Columns = {name: [] for name in _COLUMNS}
    for row in rows:
        if len(part["file"]) >= ROWS_AT_ONCE:
            yield _as_table(part)
            part = {name: [] for name in _COLUMNS}
        try:
            windows = _windows_of(row)
        except ValueError as error:
            windows, row = {}, row | {"error": str(error)}
        count = len(windows["start"]) if windows else 1
        if windows:
            windows = {"corrected_share": [0.0] * count} | windows
        for name in _OF_RESULT:
            part[name] += [row.get(name, "")] * count
        for name in _OF_WINDOW:
            part[name] += windows.get(name, ["" if name in _TIMES else None] * count)
    yield _as_table(part)


def _as_table(columns: Columns) -> pd.DataFrame:
    kinds = {name: "float64" for name in _OF_WINDOW if name not in _TIMES}
    return pd.DataFrame(columns).astype(kinds | {"n_intervals": "Int64"})


def _windows_of(row: Row) -> Columns:
    """Return a result's table, which a failure has not."""
    if "path" not in row:
        return row.get("windows", {})
    file = Path(row["path"] + _ENDING)
    try:
        windows = json.loads(file.read_bytes())
        count = len(windows["start"])
        for name, column in windows.items():
            kinds = {str} if name in _TIMES else {int, float, type(None)}
            if not 0 < len(column) == count or set(map(type, column)) - kinds:
                raise ValueError(name)
    except (OSError, ValueError, KeyError, TypeError):
        raise ValueError(
            f"{file} is missing or damaged. Delete what is left of it, and run hrv on this "
            "recording again."
        ) from None
    return windows
