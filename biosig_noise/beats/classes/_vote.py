"""The default classifier of `UpsampledClassifier`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array

from ..._validation import Array, Floats, Indices
from ...cluster import NeighbourTree

_NEIGHBOURS = 5


class NeighbourVote(ClassifierMixin, BaseEstimator):
    """Five nearest neighbours among repeated rows, of which it stores and searches each once."""

    def fit(self, X: Any, y: Array, counts: Indices) -> Self:
        """Index the rows, each of which stands for `counts` copies."""
        self.classes_, self._codes = np.unique(y, return_inverse=True)
        self._tree = NeighbourTree.of(check_array(X, dtype=np.float64, input_name="X"), counts)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of the neighbours."""
        X = check_array(X, dtype=np.float64, input_name="X")
        if (n_rows := self._tree.counts.sum()) < _NEIGHBOURS:
            raise ValueError(
                f"{_NEIGHBOURS} neighbours vote, but the balanced classes have only {n_rows} rows. "
                "Fit on more, or pass estimator=KNeighborsClassifier(1)."
            )
        codes = self._codes[self._tree.nearest(X, _NEIGHBOURS)]
        return (codes[..., None] == np.arange(len(self.classes_))).mean(axis=1)

    def predict(self, X: Any) -> Array:
        """Return the commonest class among the neighbours; in a tie, the first."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
