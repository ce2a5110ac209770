"""The clustering methods. Each gives reference points, and a row joins the nearest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._validation import Floats, Indices
from ._kmeans import kmeans, nearest_points
from ._neighbours import NeighbourTree
from ._ward import ward_groups

METHODS = ("kmeans", "agglomerative")

# Ward's time is quadratic, so more rows are first reduced to weighted k-means centres.
# An even subsample would lose the rare classes.
EXACT_WARD_ROWS = 10_000
N_CENTRES = 300
_ROWS_PER_CENTRE = 150  # are enough to place it
_TREE_ROWS = 1500  # with fewer points or rows, a tree takes longer to build than it saves


@dataclass(frozen=True)
class Partition:
    """Reference points, and the cluster of each."""

    points: Floats
    clusters: Indices

    def assign(self, X: Floats) -> Indices:
        """Return the cluster of each row's nearest point."""
        if min(len(X), len(self.points)) > _TREE_ROWS:
            tree = NeighbourTree.of(self.points, np.ones(len(self.points), np.intp))
            return self.clusters[tree.nearest(X, 1)[:, 0]]
        return self.clusters[nearest_points(X, self.points)]


def cluster_rows(
    X: Floats, n_clusters: int, method: str, random_state: Any, weights: Floats | None = None
) -> tuple[Partition, Indices]:
    """Cluster finite rows, and return each one's reference point.

    Ids run from the largest cluster to the smallest, and none is empty.
    """
    if method == "kmeans":
        points, nearest = with_members(kmeans(X, n_clusters, random_state, weights, n_runs=10), X)
        groups = np.arange(len(points))
    else:
        points, nearest = X, np.arange(len(X))
        if len(X) > EXACT_WARD_ROWS:
            points, nearest = condense(X, n_clusters, random_state, weights)
        groups = ward_groups(points, np.bincount(nearest, weights).astype(np.float64), n_clusters)
    by_size = np.argsort(-np.bincount(groups[nearest], weights), kind="stable")
    return Partition(points, np.argsort(by_size)[groups]), nearest


def condense(
    X: Floats, n_clusters: int, random_state: Any, weights: Floats | None
) -> tuple[Floats, Indices]:
    """Return a few hundred centres that can stand in for the rows, and each row's."""
    n_centres = max(N_CENTRES, 2 * n_clusters)
    if len(X) <= n_centres:
        return X, np.arange(len(X))
    sample = X
    if weights is None and len(X) > _ROWS_PER_CENTRE * n_centres:
        rows, weights = _coreset(X, _ROWS_PER_CENTRE * n_centres, random_state)
        sample = X[rows]
    return with_members(kmeans(sample, n_centres, random_state, weights, max_steps=20), X)


def _coreset(X: Floats, size: int, random_state: Any) -> tuple[Indices, Floats]:
    """Draw about `size` rows that stand for all of them in k-means, and return their weights.

    Half are drawn evenly, and half by their squared distance from the mean, which favours rare
    kinds of noise.
    """
    squares = np.square(X - X.mean(axis=0)).sum(axis=1)
    chances = np.minimum(size / 2 * (1 / len(X) + squares / (squares.sum() or 1)), 1)
    rows = np.flatnonzero(check_random_state(random_state).random_sample(len(X)) < chances)
    return rows, 1 / chances[rows]


def group_means(X: Floats, groups: Indices, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the weighted mean and the total weight of each group of rows. None may be empty."""
    weights = np.ones(len(X)) if weights is None else weights
    totals = np.bincount(groups, weights).astype(np.float64)
    sums = np.column_stack([np.bincount(groups, column * weights) for column in X.T])
    return sums / totals[:, None], totals


def with_members(centres: Floats, X: Floats) -> tuple[Floats, Indices]:
    """Return the centres that are nearest to some row, and each row's."""
    used, nearest = np.unique(nearest_points(X, centres), return_inverse=True)
    return centres[used], nearest
