"""A report for other programs: as plain values, and as WFDB and MNE annotations."""

from typing import Any

import pandas as pd

from .._files import PathLike, local_path
from .._validation import Modality
from ..io import Signal, quality_annotations, select_assessed, write_annotations
from ..labels import Grade, Label
from ..model import READABLE_SNR
from ..preprocessing import DROPOUT
from ..report import Columns, QualityCurve, ReportContent
from ._intervals import interval_columns
from ._tables import summary_entries, true_runs
from ._verdicts import Verdicts


def report_content(
    signal: Signal, verdicts: Verdicts, uncorrected: Columns | None
) -> ReportContent:
    """Return what a report's files and page are made from. `uncorrected` is the model's table."""
    fs, modality, invalid = signal.fs, signal.modality, verdicts.prediction.invalid
    return ReportContent(
        *(signal.samples, fs, modality, signal.channel, signal.unit, verdicts.threshold),
        start_time=signal.start_time,
        summary=summary_entries(verdicts, fs),
        intervals=interval_columns(verdicts, fs, modality),
        curve=quality_curve(verdicts, modality),
        beat_times=verdicts.prediction.times,
        dropouts=invalid[invalid[:, 2] == DROPOUT, :2],
        sound_waves=true_runs(verdicts.has_sound_waves, verdicts.edges),
        corrections=[] if verdicts.marks is None else verdicts.marks.rows(fs),
        uncorrected=uncorrected,
    )


def quality_curve(verdicts: Verdicts, modality: Modality) -> QualityCurve:
    """Return each span's verdicts, as a plot and a page take them."""
    spans = verdicts.quality, verdicts.snr(), verdicts.grade, verdicts.is_corrected
    return QualityCurve(verdicts.edges, *spans, verdicts.threshold, READABLE_SNR[modality])


def export_wfdb(
    path: PathLike,
    record: PathLike | None,
    channels: list[str],
    intervals: Columns,
    fs: float,
    *,
    overwrite: bool,
) -> None:
    """Write the intervals of some channels for a record: by default the one beside `path`."""
    if record is None and (header := local_path(path).with_suffix(".hea")).is_file():
        record = header
    n_samples = round(intervals["end"][-1] * fs)
    chosen = [] if record is None else select_assessed(record, channels, fs, n_samples)
    write_annotations(path, quality_annotations(intervals, fs, chosen), overwrite=overwrite)


def mne_annotations(
    intervals: pd.DataFrame, fs: float, raw: Any, ch_name: str | None, grade: Grade
) -> Any:
    """Return the intervals worse than `grade`, and the corrected ones, as ``mne.Annotations``."""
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

    bad = intervals[intervals["grade"] > grade]
    # Under a high threshold, even a clean interval can be unusable.
    names = {label: label.name.lower() for label in Label} | {Label.CLEAN: "low_quality"}
    words = bad["label"].map(names).where(~bad["usable"], "beats_only")
    corrected = intervals[intervals["corrected"]] if "corrected" in intervals else intervals[:0]
    rows = pd.concat([bad, corrected])
    annotations = mne.Annotations(
        onset=rows["start"].to_numpy() + first_time,
        duration=(rows["end"] - rows["start"]).to_numpy(),
        description=[f"BAD_{word}" for word in words] + ["corrected"] * len(corrected),
        orig_time=orig_time,
        ch_names=None if ch_name is None else [[ch_name]] * len(rows),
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
