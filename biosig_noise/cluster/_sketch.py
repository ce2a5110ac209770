"""A summary of any number of rows, in constant memory."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._validation import Array, Floats, Indices
from ._naming import Naming
from ._partition import condense, group_means


@dataclass(frozen=True)
class Sketch:
    """Points that each stand for some rows: their mean, their number and their labels."""

    points: Floats
    weights: Floats
    naming: Naming | None

    @classmethod
    def of(cls, X: Floats, groups: Indices, labels: Array | None) -> Self:
        """Summarise groups of rows. Group -1 is left out."""
        known = groups >= 0
        points, weights = group_means(X[known], groups[known])
        naming = None if labels is None else Naming.from_labels(groups, labels, len(points))
        return cls(points, weights, naming)

    def merged(self, groups: Indices) -> Self:
        """Return one point for each group of points."""
        points, weights = group_means(self.points, groups, self.weights)
        return type(self)(points, weights, self.naming and self.naming.merged(groups, len(points)))

    def including(
        self, X: Floats, complete: Array, labels: Array | None, n_clusters: int, random_state: Any
    ) -> tuple[Self, Indices]:
        """Return a sketch that also stands for the complete rows of `X`, and each row's point."""
        rows, n_old = np.vstack([self.points, X[complete]]), len(self.points)
        weights = np.append(self.weights, np.ones(len(rows) - n_old))
        _, nearest = condense(rows, n_clusters, random_state, weights)
        points, weights = group_means(rows, nearest, weights)
        groups = np.full(len(X), -1, dtype=np.intp)
        groups[complete] = nearest[n_old:]
        naming = self.naming and self.naming.merged(nearest[:n_old], len(points))
        if labels is not None:
            new = Naming.from_labels(groups, labels, len(points))
            naming = new if naming is None else naming + new
        return type(self)(points, weights, naming), groups
