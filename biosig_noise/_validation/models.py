"""Checks of fitted models, however they are wrapped."""

from typing import Any

from sklearn.base import is_clusterer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted


def final_step(model: Any) -> Any:
    """Return the estimator that predicts, from inside searches, wrappers and pipelines."""
    if isinstance(model, Pipeline):
        return final_step(model[-1])
    for attribute in ("best_estimator_", "pipeline_"):
        if hasattr(model, attribute):
            return final_step(getattr(model, attribute))
    return model


def is_unnamed(model: Any) -> bool:
    """Tell whether a fitted model predicts cluster ids rather than labels."""
    step = final_step(model)
    check_is_fitted(step)
    return is_clusterer(step) and not hasattr(step, "classes_")


def refuse_unnamed(model: Any) -> None:
    """Raise unless a fitted model predicts labels."""
    if is_unnamed(model):
        raise ValueError(
            "The clusters have no names, so the model predicts cluster ids, and cluster 0 need not "
            "be clean. Fit a NoiseClusterer with y (a few labels are enough, with -1 elsewhere), "
            "or look at its typical windows and call name_clusters."
        )
