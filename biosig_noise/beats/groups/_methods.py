"""Three ways to make initial groups, and the merging that follows any of them."""

import heapq

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min

from ..._parallel import finite_kernel
from ..._validation import Floats, Indices
from ...cluster import group_means, kmeans, ward_groups, with_members

_N_CENTRES = 150
_EPOCHS = 4
# The mean of a few beats is mostly noise, so small groups count as closer than they are.
_TRUSTED_BEATS = 10


def agglomerative(X: Floats, n_groups: int, random_state: np.random.RandomState) -> Indices:
    """Cluster by Ward's linkage, starting from k-means centres if the beats are many."""
    points, nearest = X, np.arange(len(X))
    if len(X) > (n_centres := max(_N_CENTRES, 2 * n_groups)):
        # k-means++ spreads the centres over the rare shapes too, and a few steps are enough.
        points, nearest = with_members(kmeans(X, n_centres, random_state, max_steps=8), X)
    return ward_groups(points, np.bincount(nearest).astype(np.float64), n_groups)[nearest]


def competitive(X: Floats, n_groups: int, random_state: np.random.RandomState) -> Indices:
    """Cluster by online competitive learning: the nearest unit moves towards each beat."""
    units, _ = kmeans_plusplus(X, n_groups, random_state=random_state)
    for _ in range(_EPOCHS):
        wins = compete(X, random_state.permutation(len(X)), units)
        nearest, distances = pairwise_distances_argmin_min(X, units)
        # A unit that won nothing starts again at one of the beats that fit worst.
        idle = np.flatnonzero(wins == 0)
        units[idle] = X[np.argsort(-distances)[: len(idle)]]
    return nearest


@finite_kernel
def compete(rows: Floats, order: Indices, units: Floats) -> Indices:
    """Move the nearest unit towards each row in turn, and return how many each unit won.

    A unit's step shrinks with its wins, so that it ends at the mean of its start and its rows.
    """
    wins = np.zeros(len(units), np.intp)
    for r in order:
        row, winner, least = rows[r], 0, 0.0
        for u in range(len(units)):
            distance = 0.0
            for d in range(len(row)):
                distance += (units[u, d] - row[d]) ** 2
            if u == 0 or distance < least:
                winner, least = u, distance
        wins[winner] += 1
        for d in range(len(row)):
            units[winner, d] += (row[d] - units[winner, d]) / (wins[winner] + 1)
    return wins


def bisect(X: Floats, n_groups: int, max_spread: float) -> Indices:
    """Split groups in two, the most scattered first, until all are within `max_spread`."""
    groups = np.zeros(len(X), np.intp)
    queue = [(-np.inf, 0)]
    count = 1
    while queue and count < n_groups:
        rows = np.flatnonzero(groups == (group := heapq.heappop(queue)[1]))
        centred = X[rows] - X[rows].mean(axis=0)
        if np.mean(np.sum(centred**2, axis=1)) <= max_spread**2:
            continue
        # Split at the mean, along the first principal component.
        scores = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        is_above = scores > 0
        if is_above.all() or not is_above.any():
            continue
        groups[rows[is_above]] = count
        for half, members in (group, ~is_above), (count, is_above):
            heapq.heappush(queue, (-centred[members].var(axis=0).sum() * members.sum(), half))
        count += 1
    return groups


def merge_close(X: Floats, groups: Indices, epsilon: float) -> Indices:
    """Join the nearest groups until none is within `epsilon`, and return where each went."""
    means, sizes = group_means(X, groups)
    merged = np.arange(len(means))
    while len(means) > 1:
        harmonic = 1 / (1 / sizes[:, None] + 1 / sizes)
        distances = squareform(pdist(means)) * np.sqrt(harmonic / (harmonic + _TRUSTED_BEATS))
        np.fill_diagonal(distances, np.inf)
        kept, gone = sorted(np.unravel_index(distances.argmin(), distances.shape))
        if distances[kept, gone] > epsilon:
            break
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        means, sizes = np.delete(means, gone, axis=0), np.delete(sizes, gone)
        merged = np.where(merged == gone, kept, merged - (merged > gone))
    return merged
