"""The main job, on a simulated recording."""

from itertools import chain, count
from pathlib import Path

from .._files import PathLike, check_free
from ..datasets import make_recording
from ..quality import QualityReport, assess
from ._inputs import LOGGER
from ._single import write_figure


def run_demo(
    modality: str = "ecg", out: PathLike | None = None, *, overwrite: bool = False
) -> QualityReport:
    """Assess five simulated minutes, and save a picture and the report's page.

    Parameters
    ----------
    modality : {"ecg", "ppg"}, default="ecg"
        The kind of signal.
    out : str or path-like, optional
        The picture, beside which the page goes. By default ``biosig_noise_demo.png``, numbered
        if that is taken.
    overwrite : bool, default=False
        Replace those files if they exist.
    """
    from matplotlib.figure import Figure

    from ..plotting import plot_labels

    picture = check_free(_free_path() if out is None else out, overwrite=overwrite)
    page = check_free(picture.with_suffix(".html"), overwrite=overwrite)
    recording = make_recording(modality, duration=300, random_state=0)
    report = assess(recording.signal, recording.fs, modality)

    figure = Figure(figsize=(11, 7), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    report.plot(ax=above)
    above.set_xlabel("")
    figure.suptitle(f"A simulated {modality.upper()}, as assessed with no labels")
    plot_labels(recording.signal, recording.labels, recording.fs, ax=below)
    below.set_title("As it was made")
    write_figure(figure, picture, overwrite=overwrite)
    report.to_html(page, title=f"A simulated {modality.upper()}", overwrite=overwrite)
    LOGGER.info("Saved the plot as %s, and the report as %s", picture, page)
    return report


def _free_path() -> Path:
    endings = chain([""], (f"_{number}" for number in count(2)))
    paths = (Path(f"biosig_noise_demo{ending}.png") for ending in endings)
    return next(x for x in paths if not x.exists() and not x.with_suffix(".html").exists())
