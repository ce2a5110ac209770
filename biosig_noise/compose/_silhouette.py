"""The study's score of clusters, as a scorer."""

from typing import Any

import numpy as np

from .._validation import final_step, flat_steps
from ..metrics import silhouette
from ..windows import CutRecordings, WindowSegmenter


def silhouette_scorer(model: Any, X: Any, y: Any = None) -> float:
    """Return the mean silhouette of a model's clusters. Pass the function itself as `scoring`.

    It tends to choose two or three clusters, and so to merge kinds of noise. The default,
    `NoiseClusterer.score`, chooses better.

    Parameters
    ----------
    model : estimator
        A fitted clusterer, or a pipeline or `WindowedModel` that ends with one.
    X : array-like or list of array-like
        What the model predicts on. At most 4,000 windows are scored.
    y : None
        Ignored.

    Returns
    -------
    float
        From -1 to 1, and -1 if all the windows fall in one cluster.

    References
    ----------
    - Rousseeuw (1987). Silhouettes. J. Comput. Appl. Math. 20, 53-65. As implemented in
      scikit-learn.

    Examples
    --------
    >>> from biosig_noise import NoiseClusterer, silhouette_scorer
    >>> X = [[0.0], [1.0], [10.0], [11.0]]
    >>> round(silhouette_scorer(NoiseClusterer(2, random_state=0).fit(X), X), 1)
    0.9
    """
    for step in flat_steps(model)[:-1]:
        X = (
            CutRecordings.of(X, step).windows
            if isinstance(step, WindowSegmenter)
            else step.transform(X)
        )
        if not np.shape(X)[0]:
            return -1.0
    last = final_step(model)
    return silhouette(np.asarray(X, float), getattr(last, "predict_cluster", last.predict)(X))
