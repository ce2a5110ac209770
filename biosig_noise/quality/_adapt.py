"""Adapting the network to a user's own noise classes, and to their marks of good and bad."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit

from .._parallel import one_blas_thread
from .._validation import Array, Floats, Indices
from ..labels import CLASSES
from ..model import NAMES_LAYER, USABLE_LAYER, WINDOW_SECONDS, Network, sample_at, window_start
from ..windows import WindowGrid
from ._confidence import usable_features
from ._prediction import THRESHOLD, Piece

# L2 penalties on the change of the weights. They are fixed, so more labels change them more.
PENALTY = 300.0
# For marks: on the offset, on the weights of the SQI, and on those of the embedding.
MARK_PENALTIES = 0.05, 60.0, 15.0
# Fewer seconds of the rarer mark may be slips or chance, so all penalties grow, from this floor.
_TRUSTED_SECONDS, _SCARCE_PENALTY = 30.0, 0.2


def class_examples(labels: Array, fs: float, network: Network, piece: Piece) -> tuple[Array, Array]:
    """Return each valid, labelled window's class logits beside its embedding, and its label."""
    grid = WindowGrid.from_seconds(fs, WINDOW_SECONDS, None, 0)
    starts = sample_at(np.array(piece.windows) * WINDOW_SECONDS, fs)
    own = grid.majority(labels[starts[0] : starts[-1] + grid.length], starts - starts[0])
    keep = (own >= 0) & (piece.outputs.inputs.valid[piece.own] > 0.5)
    features = np.hstack([piece.outputs.classes, piece.outputs.embedding])
    return features[piece.own][keep], own[keep]


def mark_examples(marks: Array, fs: float, network: Network, piece: Piece) -> tuple[Array, Array]:
    """Return each marked RR interval's features, and its seconds that are marked bad and good."""
    first, end = (window_start(w, fs) for w in (piece.windows.start, piece.windows.stop))
    own, origin = marks[first:end], piece.context.start * WINDOW_SECONDS
    bounds = (sample_at(origin + piece.outputs.bounds, fs) - first).clip(0, len(own))
    counts = [np.diff(np.append(0, np.cumsum(own == mark))[bounds]) for mark in (0, 1)]
    seconds = np.hstack(counts) / fs
    features, is_adaptable = usable_features(piece.outputs, network)
    keep = seconds.any(axis=1) & is_adaptable
    return features[keep], seconds[keep]


def with_classes(network: Network, features: Array, labels: Indices) -> Network:
    """Return a network whose class logits fit `labels` better, and stay near the old ones."""
    # Only the labelled classes compete: a class that the user's data lacks is not unlearnt.
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            "The labels hold one class or none, so there is nothing to tell apart. Label "
            "clean and noisy stretches, or use the detector without fitting."
        )
    shipped, embedding = np.hsplit(features, [len(CLASSES)])
    rows = np.column_stack([np.maximum(embedding, 0), np.ones(len(embedding))])
    # A row for each class, since sums along a short last axis are slow.
    logits, truth = shipped[:, classes].T.copy(), np.eye(len(classes))[:, codes].copy()

    def loss(flat: Floats) -> tuple[float, Floats]:
        log_proba = log_softmax(logits + flat.reshape(len(classes), -1) @ rows.T, axis=0)
        return -(truth * log_proba).sum(), ((np.exp(log_proba) - truth) @ rows).ravel()

    change = _penalised_minimum(loss, np.full(rows.shape[1] * len(classes), PENALTY))
    layer = np.zeros((rows.shape[1], len(CLASSES)))
    layer[:, classes] = change.reshape(len(classes), -1).T
    return network.with_layer(NAMES_LAYER, layer)


def with_marks(network: Network, features: Array, seconds: Array) -> Network:
    """Return a network whose SQI crosses the default threshold where the marks change.

    `features` has the `usable_features` of some RR intervals, and `seconds` how much of each is
    marked bad and good.
    """
    totals = seconds.sum(axis=0)
    if not totals.all():
        raise ValueError(
            "usable holds only 1s, only 0s or neither, outside dropouts, flatlines and "
            "ventricular rhythms, so there is no line to learn. Mark good and bad stretches, or "
            "use the detector without fitting."
        )
    # Good and bad count alike, and together for little more than the rarer kind can tell.
    bad, good = (seconds / totals * 2 * totals.prod() / totals.sum()).T
    mean = (bad + good) @ features / (bad + good).sum()
    rows = np.column_stack([features - mean, np.ones(len(features))])
    margins = features[:, 0] - logit(THRESHOLD)

    def loss(change: Floats) -> tuple[float, Floats]:
        z = margins + rows @ change
        return -good @ log_expit(z) - bad @ log_expit(-z), rows.T @ ((bad + good) * expit(z) - good)

    offset, of_quality, of_embedding = MARK_PENALTIES
    penalties = np.r_[[of_quality] * 3, [of_embedding] * (features.shape[1] - 3), offset]
    penalties += (_TRUSTED_SECONDS / totals.min()) ** 2 * (penalties + _SCARCE_PENALTY)
    change = _penalised_minimum(loss, penalties)
    change[-1] -= mean @ change[:-1]
    return network.with_layer(USABLE_LAYER, change[:, None])


def _penalised_minimum(loss: Callable[[Floats], tuple[float, Floats]], penalties: Floats) -> Floats:
    def penalised(change: Floats) -> tuple[float, Floats]:
        value, gradient = loss(change)
        return value + float(penalties @ change**2) / 2, gradient + penalties * change

    with one_blas_thread():
        return minimize(penalised, np.zeros(len(penalties)), jac=True, method="L-BFGS-B").x
