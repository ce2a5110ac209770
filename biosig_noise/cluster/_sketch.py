"""A summary of any number of rows, in constant memory."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._validation import Array, Floats, Indices
from ._extent import Extent
from ._naming import Naming
from ._partition import condense


@dataclass(frozen=True)
class Sketch:
    """Groups of rows, each kept as its extent and its label counts."""

    extent: Extent
    naming: Naming | None

    @classmethod
    def of(
        cls, X: Floats, groups: Indices, labels: Array | None, weights: Floats | None = None
    ) -> Self:
        """Summarise groups of rows. Group -1 is left out."""
        known = groups >= 0
        own = None if weights is None else weights[known]
        extent = Extent.of_rows(X[known], own).merged(groups[known])
        if labels is None:
            return cls(extent, None)
        return cls(extent, Naming.from_labels(groups, labels, len(extent.points), weights))

    def merged(self, groups: Indices) -> Self:
        """Merge the groups that have the same id in `groups`."""
        extent = self.extent.merged(groups)
        return type(self)(extent, self.naming and self.naming.merged(groups, len(extent.points)))

    def including(
        self, X: Floats, complete: Array, labels: Array | None, n_clusters: int, random_state: Any
    ) -> tuple[Self, Indices]:
        """Return a sketch that also stands for the complete rows of `X`, and each row's group."""
        joined, n_old = self.extent + Extent.of_rows(X[complete]), len(self.extent.points)
        _, nearest = condense(joined.points, n_clusters, random_state, joined.weights)
        extent = joined.merged(nearest)
        groups = np.full(len(X), -1, dtype=np.intp)
        groups[complete] = nearest[n_old:]
        naming = self.naming and self.naming.merged(nearest[:n_old], len(extent.points))
        if labels is not None:
            new = Naming.from_labels(groups, labels, len(extent.points))
            naming = new if naming is None else naming + new
        return type(self)(extent, naming), groups
