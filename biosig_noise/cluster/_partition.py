"""The clustering methods. Each ends as points, of which the nearest gives a row its cluster."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin

from .._kernels.ward import ward_groups
from .._validation import Floats, Indices

METHODS = ("kmeans", "agglomerative")

# Ward's time is quadratic, so more rows are first reduced to weighted k-means centres.
# A random subsample would lose the rare classes.
EXACT_WARD_ROWS = 10_000
WARD_CENTRES = 300


@dataclass(frozen=True)
class Partition:
    """Reference points, and the cluster of each."""

    points: Floats
    clusters: Indices

    def assign(self, X: Floats) -> Indices:
        """Return the cluster of each row's nearest point."""
        # Distances come from dot products, which a common offset would swamp.
        origin = self.points.mean(axis=0)
        return self.clusters[pairwise_distances_argmin(X - origin, self.points - origin)]


def partition(
    X: Floats, n_clusters: int, method: str, random_state: Any
) -> tuple[Partition, Indices]:
    """Cluster finite rows. Ids run from the largest cluster to the smallest, and none is empty."""
    if method == "kmeans":
        points, nearest = _kmeans(X, KMeans(n_clusters, n_init=10, random_state=random_state))
        groups = np.arange(len(points))
    else:
        points, nearest = X, np.arange(len(X))
        if len(X) > max(EXACT_WARD_ROWS, n_clusters):
            n_centres = min(len(X), max(WARD_CENTRES, 2 * n_clusters))
            points, nearest = _kmeans(X, KMeans(n_centres, max_iter=20, random_state=random_state))
        groups = ward_groups(points, np.bincount(nearest).astype(np.float64), n_clusters)
    by_size = np.argsort(-np.bincount(groups[nearest]), kind="stable")
    clusters = np.argsort(by_size)[groups]
    return Partition(points, clusters), clusters[nearest]


def _kmeans(X: Floats, kmeans: KMeans) -> tuple[Floats, Indices]:
    """Return the centres that have members, and each row's."""
    with warnings.catch_warnings():
        # Too few distinct rows: the clusterer says so in its own words.
        warnings.simplefilter("ignore", ConvergenceWarning)
        centres = kmeans.fit(X).cluster_centers_
    used, nearest = np.unique(
        Partition(centres, np.arange(len(centres))).assign(X), return_inverse=True
    )
    return centres[used], nearest
