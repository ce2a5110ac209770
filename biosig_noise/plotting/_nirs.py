"""Pictures of spectra and their features, by artefact."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._validation import Array, as_numbers
from ..labels import NIRSArtifact, as_label_array, encode_labels
from ._display import Display, axes_or_new, legend_beside, plain_text
from ._style import Style, cluster_style


def plot_spectra(
    spectra: Any, labels: Any, wavelengths: Any = None, *, ax: Axes | None = None
) -> Display:
    """Draw each artefact's median spectrum, in a band that holds eight in ten of its spectra.

    Parameters
    ----------
    spectra : array-like of shape (time, n_wavelengths)
        A spectrum in each row.
    labels : array-like of shape (time,)
        `NIRSArtifact` values, or your own classes.
    wavelengths : array-like of shape (n_wavelengths,), optional
        In nm. By default, the columns are numbered.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> bn.plotting.plot_spectra([[1, 2, 1], [3, 2, 1]], [0, 6])
    <Display of control, torch>
    """
    spectra = as_numbers(spectra, "spectra")
    members = _by_artifact(spectra, labels, ndim=2)
    x = np.arange(spectra.shape[1]) if wavelengths is None else np.ravel(wavelengths)
    if len(x) != spectra.shape[1]:
        raise ValueError(f"There are {len(x)} wavelengths for {spectra.shape[1]} columns.")
    ax, lines = axes_or_new(ax, (8, 4)), {}
    for style, rows in members.items():
        low, middle, high = np.quantile(rows, [0.1, 0.5, 0.9], axis=0)
        ax.fill_between(x, low, high, color=style.color, alpha=0.2, linewidth=0)
        (lines[style.name],) = ax.plot(x, middle, color=style.color, linewidth=1.1)
    ax.set(xlabel="Column" if wavelengths is None else "Wavelength (nm)", ylabel="Intensity")
    legend_beside(ax, lines)
    return Display(ax, lines)


def plot_feature_distribution(values: Any, labels: Any, *, ax: Axes | None = None) -> Display:
    """Draw a box of one feature's values for each artefact.

    Parameters
    ----------
    values : array-like of shape (time,)
        A column of features. A Series brings its name.
    labels, ax
        As in `plot_spectra`.

    Examples
    --------
    >>> import biosig_noise as bn
    >>> bn.plotting.plot_feature_distribution([1, 2, 8, 9], [0, 0, 3, 3])
    <Display of control, pressure>
    """
    members = _by_artifact(as_numbers(values, "values"), labels, ndim=1)
    ax = axes_or_new(ax, (7, 3.5))
    parts = ax.boxplot(
        list(members.values()),
        patch_artist=True,
        medianprops={"color": "black"},
        flierprops={"markersize": 2, "markeredgecolor": "0.5"},
    )
    boxes = {style.name: box for style, box in zip(members, parts["boxes"], strict=True)}
    for style in members:
        boxes[style.name].set_facecolor(style.color)
    names = [plain_text(name) for name in boxes]
    ax.set_xticks(1 + np.arange(len(boxes)), names, rotation=30, ha="right")
    ax.set_ylabel(plain_text(str(getattr(values, "name", None) or "")))
    return Display(ax, boxes)


def _by_artifact(values: Array, labels: Any, ndim: int) -> dict[Style, Array]:
    labels = as_label_array(labels)
    if values.ndim != ndim or labels.shape != (len(values),):
        raise ValueError(
            f"Expected {'spectra in rows' if ndim == 2 else 'one column'} and a label for each "
            f"row, but got the shapes {values.shape} and {labels.shape}."
        )
    is_whole = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    classes, codes = encode_labels(labels[is_whole])
    if not len(classes):
        raise ValueError("There is no labelled, complete row to draw. Pass some.")
    are_known = all(value in list(NIRSArtifact) for value in classes)
    styles = (
        Style(NIRSArtifact(value).text, cluster_style(value).color)
        if are_known
        else Style(str(value), cluster_style(i).color)
        for i, value in enumerate(classes.tolist())
    )
    return {style: values[is_whole][codes == i] for i, style in enumerate(styles)}
