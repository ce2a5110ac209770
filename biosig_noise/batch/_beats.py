"""Reviewing the beats of one file."""

from .._files import PathLike
from ..beats import BeatReview, review_beats
from ..io import Timing
from ..quality import NoiseDetector, assess
from ._corrections import FileCorrections, SavedCorrections, check_given, find_corrections
from ._inputs import LOGGER, Channel, InputFile, OpenFile
from ._names import file_name
from ._settings import Model
from ._single import log_choice, targets


def review_beats_file(
    path: PathLike,
    out: PathLike | None = None,
    *,
    channel: Channel | None = None,
    fs: float | None = None,
    time_column: str | int | None = None,
    time_unit: str | None = None,
    reject_by_annotation: bool = True,
    model: PathLike | NoiseDetector | None = None,
    corrections: PathLike | None = None,
    keep_unusable: bool = False,
    overwrite: bool = False,
) -> BeatReview:
    """Find, group and classify the beats of a file's ECG.

    Parameters
    ----------
    path : str or path-like
        A recording.
    out : str or path-like, optional
        A folder in which to write the page, the table of beats and the WFDB annotations.
    channel, fs, time_column, time_unit, reject_by_annotation, model, corrections, overwrite
        As in `assess_files`, but for one channel: by default the first ECG.
    keep_unusable : bool, default=False
        Keep the beats in the stretches that `assess` calls unusable.
    """
    file, detector = InputFile.of(path), Model.of(model, "ecg").detector
    given = check_given(corrections, 1)
    opened = OpenFile(file, "ecg", Timing(fs, time_column, time_unit, reject_by_annotation))
    chosen, _ = opened.select(channel)
    if chosen.modality is None and channel is None:
        raise ValueError(
            f"{chosen.name!r} is not named like an ECG. If it is one, give it as channel."
        )
    if chosen.modality == "ppg" and not (chosen.name == channel == "cardiac"):
        raise ValueError(f"{chosen.name!r} is a PPG, whose pulses have no classes. Choose an ECG.")
    log_choice(file, opened, chosen, "ecg")
    endings = ".beats.html", ".beats.csv", ".beats"
    paths = [] if out is None else targets(out, file, chosen.name, endings, overwrite=overwrite)
    recording = chosen.read()
    report = None if keep_unusable else assess(recording, modality="ecg", model=detector)
    found = find_corrections({file.address: file_name(file.stem)}, out, given).get(file.address, [])
    if report is not None and (saved := SavedCorrections.read(found)):
        own = FileCorrections(saved.rows, opened.names).of([chosen.name])
        report = report.with_corrections(own)
        LOGGER.info("With the corrections in %s", found[0])
    review = review_beats(recording, report=report)
    counts = len(review.beats), review.n_left_out
    LOGGER.info("Kept %d beats, and left out %d in unusable stretches", *counts)
    if paths:
        title = f"{file.name}, {chosen.name}"
        review.to_html(paths[0], title=title, overwrite=overwrite)
        review.to_csv(paths[1], overwrite=overwrite)
        review.to_wfdb(paths[2], overwrite=overwrite)
        LOGGER.info("The report is %s", paths[0])
    return review
