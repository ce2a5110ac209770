"""Guards against uses of scikit-learn's searches that would give wrong results in silence.

A search tells its estimator nothing of its folds, its scorer or what it will do with predictions,
and it turns an error in scoring into NaN. Only the call stack shows them.
"""

import inspect
import sys
from itertools import pairwise
from types import FrameType
from typing import Any

import numpy as np

_PREDICTIONS = ("predict", "decision_function", "transform")
_FEW_CHANGES = 30
SHUFFLED = (
    "The samples of this recording are shuffled, as train_test_split, ShuffleSplit and "
    "KFold(shuffle=True) leave them, so its windows hold no signal. Pass shuffle=False, or split "
    "the blocks from split_recording or the windows from windows_from_table."
)


def refuse_cross_val_predict(n_rows: int, n_results: int, remedy: str) -> None:
    """Raise if `cross_val_predict` is about to take `n_results` for one result a row."""
    if n_results != n_rows and is_in_cross_val_predict():
        raise ValueError(
            f"cross_val_predict needs one prediction for each row of X, but {n_rows:,} row(s) "
            f"give {n_results:,} here, and it would return the wrong ones. {remedy}"
        )


def refuse_shuffled_folds(n_samples: int, window: int, labels: Any = None) -> None:
    """Raise if one recording is a fold of scattered samples, or its `labels` are shuffled."""
    fold, is_shuffled = _in_fold("train"), False
    if isinstance(fold, np.ndarray) and len(fold) == n_samples:
        is_shuffled = int(np.count_nonzero(np.diff(fold) != 1)) > 1 + n_samples / window
    if labels is not None and len(known := labels[labels >= 0]):
        # Shuffled labels change as often as chance has it. True ones hold for a while.
        by_chance = len(known) * float(1 - np.sum((np.bincount(known) / len(known)) ** 2))
        changes = int(np.count_nonzero(np.diff(known)))
        is_shuffled |= changes > max(0.7 * by_chance, _FEW_CHANGES, n_samples / window)
    if is_shuffled:
        raise ValueError(SHUFFLED)


def refuse_stock_scorers(*, takes_labels: bool) -> None:
    """Raise if a search would score with a metric of scikit-learn's that can give NaN.

    Probabilities need a classifier, and a binary average fails at the first -1. Other scorers
    serve where the model `takes_labels`, which must be the same in every fold.
    """
    scorer = _in_fold("scorer")
    several = (x for x in getattr(scorer, "__dict__", {}).values() if isinstance(x, dict))
    for own in [scorer, *(each for scorers in several for each in scorers.values())]:
        metrics = filter(inspect.isfunction, getattr(own, "__dict__", {}).values())
        name = next((x.__name__ for x in metrics if x.__module__.startswith("sklearn.")), None)
        is_of_labels = "method='predict'" in repr(own) and "average=binary" not in repr(own)
        if name and not (takes_labels and is_of_labels):
            raise ValueError(
                f"scikit-learn's {name} cannot score this model, which is no classifier of the "
                'rows of X. Pass scoring=label_scorer("macro_f1") or label_scorer("roc_auc"). For '
                "any stock scorer, fit a classifier on the windows from windows_from_table."
            )


def _in_fold(name: str) -> Any:
    """Return a variable of the scikit-learn function that fits one fold, if it is the caller."""
    frame = inspect.currentframe()
    # A pipeline fits its transformers through joblib.
    while frame and _module(frame).partition(".")[0] in ("biosig_noise", "sklearn", "joblib"):
        if _module(frame) == _module_of_folds():
            return frame.f_locals.get(name)
        frame = frame.f_back
    return None


def _module_of_folds() -> str | None:
    """Return the name of the module that fits and scores folds. Unless it is loaded, none runs."""
    function = getattr(sys.modules.get("sklearn.model_selection"), "cross_val_predict", None)
    return function and function.__module__


def is_in_cross_val_predict() -> bool:
    """Tell whether the predictions that are being made go to `cross_val_predict`."""
    # In a worker, that function itself is not on the stack, so look for any function of its module
    # that asks for predictions without a scorer.
    frames: list[FrameType] = []
    frame = inspect.currentframe()
    # A user's own estimator in between may well gather the results by row.
    while frame and _module(frame).partition(".")[0] in ("biosig_noise", "sklearn"):
        frames.append(frame)
        frame = frame.f_back
    try:
        return any(
            _module(caller) == _module_of_folds() and called.f_code.co_name.startswith(_PREDICTIONS)
            for called, caller in pairwise(frames)
        )
    finally:
        frames.clear()  # It holds this frame, and the cycle would keep the callers' data alive.


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
