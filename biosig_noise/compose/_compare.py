"""Clustering methods side by side."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._validation import describe
from ..cluster import METHODS, NoiseClusterer
from ..metrics import evaluate
from ..windows import CutRecordings
from ._silhouette import silhouette_scorer
from ._windowed import WindowedModel, segmenter_of


def compare_clusterings(
    pipeline: Pipeline | WindowedModel,
    X: Any,
    y: Any = None,
    *,
    n_clusters: Iterable[int] = range(2, 9),
    methods: Iterable[str] = METHODS,
) -> pd.DataFrame:
    """Score each method at each number of clusters, measuring the windows only once.

    The clusters are fitted, named and scored on the same windows. That describes this data;
    for figures that hold on other subjects, cross-validate.

    Parameters
    ----------
    pipeline : sklearn.pipeline.Pipeline or WindowedModel
        It ends with a `NoiseClusterer`, and is left as it is.
    X, y
        As for its `fit`. The scores are per window either way.
    n_clusters : iterable of int, default=range(2, 9)
        The numbers of clusters to try.
    methods : iterable of str, default=("kmeans", "agglomerative")
        The methods to try.

    Returns
    -------
    pandas.DataFrame
        A row for each ``method`` and ``n_clusters``, with its ``score`` without labels
        and its ``silhouette``. With labels, also
        ``ami`` (adjusted mutual information), ``accuracy``, ``macro_f1``, ``weighted_f1`` and,
        if a class means clean, ``binary_accuracy`` and ``binary_macro_f1``.

    Notes
    -----
    The study compares the two methods, and chooses k by silhouette. Adjusted mutual information is
    added, since accuracy and F1 tend to grow with k. `NoiseClusterer.score` defines that and
    ``score``.

    References
    ----------
    - *Signal and Noise Classification in Bio-Signals via unsupervised Machine Learning*. University
      of Rhode Island.

    Examples
    --------
    >>> from biosig_noise import compare_clusterings, datasets, make_noise_pipeline
    >>> ecg = datasets.make_recording(random_state=0)
    >>> table = compare_clusterings(make_noise_pipeline(ecg.fs), ecg.signal, n_clusters=[3, 4])
    >>> table.columns.tolist(), len(table)
    (['method', 'n_clusters', 'score', 'silhouette'], 4)
    """
    is_per_sample = isinstance(pipeline, WindowedModel)
    steps = pipeline.pipeline if is_per_sample else pipeline
    is_usable = isinstance(steps, Pipeline) and len(steps) > 1
    if not is_usable or not isinstance(steps[-1], NoiseClusterer):
        raise ValueError(
            "Expected a Pipeline that ends with a NoiseClusterer, such as make_noise_pipeline(fs); "
            f"got {describe(steps)}."
        )
    if is_per_sample:
        cut = CutRecordings.of(X, segmenter_of(steps))
        y = None if y is None else cut.window_labels(y)
        X, steps = cut.windows, steps[1:]
    features = clone(steps[:-1]).fit_transform(X, y)
    methods = [methods] if isinstance(methods, str) else methods
    n_clusters = n_clusters if isinstance(n_clusters, Iterable) else [n_clusters]
    rows = []
    for method, k in product(methods, n_clusters):
        model = clone(steps[-1]).set_params(method=method, n_clusters=k).fit(features, y)
        row = {"method": method, "n_clusters": k, "score": model.score(features)}
        row["silhouette"] = silhouette_scorer(model, features)
        if y is not None:
            scores = evaluate(model, features, y)
            row["ami"] = model.score(features, y)
            row |= {name: getattr(scores, name) for name in ("accuracy", "macro_f1", "weighted_f1")}
            if scores.binary is not None:
                row["binary_accuracy"] = scores.binary.accuracy
                row["binary_macro_f1"] = scores.binary.macro_f1
        rows.append(row)
    return pd.DataFrame(rows)
