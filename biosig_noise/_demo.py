"""The main job, on a simulated recording."""

from io import BytesIO
from itertools import chain, count
from pathlib import Path

from matplotlib.figure import Figure

from .compose import WindowedModel, make_noise_pipeline
from .datasets import make_recording
from .metrics import evaluate
from .plotting import plot_labels, plot_predictions


def run_demo(modality: str, path: Path | None, *, overwrite: bool) -> tuple[str, Path]:
    """Save a plot, and return a table of scores and where the plot went."""
    path = _free_path() if path is None else path
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another --out, or pass --overwrite.")
    recording = make_recording(modality, random_state=0)
    model = WindowedModel(make_noise_pipeline(recording.fs, modality, n_clusters=6, random_state=0))
    model.fit(recording.signal, recording.labels)

    figure = Figure(figsize=(11, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    plot_labels(recording.signal, recording.labels, recording.fs, ax=above)
    above.set(title=f"Simulated {modality.upper()}, as it was made", xlabel="")
    plot_predictions(model, recording.signal, ax=below)
    below.set(title="Six clusters, each named by its commonest label")
    # Drawn in memory first, so that a failure leaves no half-written file.
    picture = BytesIO()
    figure.savefig(picture, format=path.suffix[1:] or "png", dpi=120)
    path.write_bytes(picture.getvalue())

    scores = evaluate(model, recording.signal, recording.labels)
    return f"Scores by sample, on the recording that named the clusters:\n{scores}", path


def _free_path() -> Path:
    endings = chain([""], (f"_{number}" for number in count(2)))
    paths = (Path(f"biosig_noise_demo{ending}.png") for ending in endings)
    return next(path for path in paths if not path.exists())
