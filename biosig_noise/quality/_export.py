"""A report as JSON, and as WFDB and MNE annotations."""

import json
from typing import Any

import pandas as pd

from .._files import PathLike, atomic_file, local_path
from ..io import select_assessed, write_quality_annotations
from ..labels import Label
from ..report import DECIMALS, table_parts


def export_json(
    path: PathLike, head: dict[str, Any], table: str, rows: pd.DataFrame, *, overwrite: bool
) -> None:
    """Write one object: the entries of `head`, and then the rows under the name `table`."""
    with atomic_file(path, overwrite=overwrite) as stream:
        stream.write(f'{json.dumps(head).removesuffix("}")}, "{table}": ['.encode())
        for number, part in enumerate(table_parts(rows)):
            records = part.to_json(orient="records", double_precision=DECIMALS)[1:-1]
            stream.write(f"{',' if number else ''}{records}".encode())
        stream.write(b"]}\n")


def export_wfdb(
    path: PathLike,
    record: PathLike | None,
    channels: list[str],
    intervals: pd.DataFrame,
    fs: float,
    *,
    overwrite: bool,
) -> None:
    """Write the intervals of some channels for a record: by default the one beside `path`."""
    if record is None and (header := local_path(path).with_suffix(".hea")).is_file():
        record = header
    n_samples = round(intervals["end"].iloc[-1] * fs)
    chosen = [] if record is None else select_assessed(record, channels, fs, n_samples)
    write_quality_annotations(path, intervals, fs, chosen, overwrite=overwrite)


def mne_annotations(intervals: pd.DataFrame, fs: float, raw: Any, ch_name: str | None) -> Any:
    """Return the unusable intervals as ``mne.Annotations``."""
    try:
        import mne
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_mne needs MNE. Install it with: pip install mne") from error

    if isinstance(raw, str) and ch_name is None:
        raw, ch_name = None, raw
    orig_time, first_time = None, 0.0
    if raw is not None:
        if not isinstance(raw, mne.io.BaseRaw):
            raise TypeError(
                f"raw must be the mne Raw that was assessed; got {type(raw).__name__}. Annotate "
                "the Raw before cutting it into epochs."
            )
        _check_raw(raw, intervals["end"].iloc[-1], fs, ch_name)
        # MNE counts dated annotations from meas_date, and undated ones from the first sample.
        if (orig_time := raw.info["meas_date"]) is not None:
            first_time = raw.first_time

    bad = intervals[~intervals["usable"]]
    # Under a high threshold, even a clean interval can be unusable.
    names = {label: label.name.lower() for label in Label} | {Label.CLEAN: "low_quality"}
    annotations = mne.Annotations(
        onset=bad["start"].to_numpy() + first_time,
        duration=(bad["end"] - bad["start"]).to_numpy(),
        description=[f"BAD_{names[label]}" for label in bad["label"]],
        orig_time=orig_time,
        ch_names=None if ch_name is None else [[ch_name]] * len(bad),
    )
    if raw is not None and orig_time is None and raw.first_samp:
        from ._export_mne import UndatedAnnotations

        return UndatedAnnotations.of(raw, annotations)
    return annotations


def _check_raw(raw: Any, duration: float, fs: float, ch_name: str | None) -> None:
    rate = raw.info["sfreq"]
    # Either may have been resampled, which moves the end by up to a sample.
    if abs(raw.n_times / rate - duration) > 1.001 / min(rate, fs):
        raise ValueError(
            f"The report covers {duration:g} s, but raw has {raw.n_times / rate:g} s, so "
            "the annotations would not line up. Pass the Raw as it was assessed, and crop it after."
        )
    if ch_name is not None and ch_name not in raw.ch_names:
        raise ValueError(f"raw has no channel {ch_name!r}. Pass one of {raw.ch_names} as ch_name.")
