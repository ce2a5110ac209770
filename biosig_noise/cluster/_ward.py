"""Ward's linkage of weighted points, in linear memory."""

from functools import lru_cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .._parallel import kernel
from .._validation import Floats, Indices


@kernel
def _merge_costs(columns: Floats, weights: Floats, point: int, costs: Floats) -> None:
    """Fill `costs` with the growth in squared error from joining `point` to each group."""
    costs[:] = 0.0
    for d in range(len(columns)):
        column, own = columns[d], columns[d, point]
        for i in range(len(costs)):
            costs[i] += (column[i] - own) ** 2
    own = weights[point]
    for i in range(len(costs)):
        costs[i] *= own * weights[i] / (own + weights[i])


@kernel
def _link(columns: Floats, weights: Floats) -> tuple[Indices, Floats]:
    """Return the merges, each as a point of either group, by the nearest-neighbour chain."""
    n = len(weights)
    pairs, heights = np.empty((n - 1, 2), np.intp), np.empty(n - 1)
    member, chain = np.arange(n), np.empty(n, np.intp)
    in_chain, costs = np.zeros(n, np.bool_), np.empty(n)
    depth = 0
    for merge in range(n - 1):
        n_active = n - merge
        if depth == 0:
            chain[0], in_chain[0], depth = 0, True, 1
        while True:
            top = chain[depth - 1]
            _merge_costs(columns, weights, top, costs[:n_active])
            # The previous link wins a tie, so that rounding cannot make the chain loop.
            nearest = chain[depth - 2] if depth > 1 else -1
            least = costs[nearest] if depth > 1 else np.inf
            for i in range(n_active):
                if costs[i] < least and not in_chain[i]:
                    nearest, least = i, costs[i]
            if depth > 1 and nearest == chain[depth - 2]:
                break
            chain[depth], in_chain[nearest] = nearest, True
            depth += 1
        depth -= 2
        keep, free, last = min(top, nearest), max(top, nearest), n_active - 1
        pairs[merge, 0], pairs[merge, 1], heights[merge] = member[keep], member[free], least
        share = weights[free] / (weights[keep] + weights[free])
        weights[keep] += weights[free]
        in_chain[keep] = in_chain[free] = False
        # The last group fills the freed place, so that those left stay contiguous.
        for d in range(len(columns)):
            columns[d, keep] += share * (columns[d, free] - columns[d, keep])
            columns[d, free] = columns[d, last]
        weights[free], member[free], in_chain[free] = weights[last], member[last], in_chain[last]
        for i in range(depth):
            if chain[i] == last:
                chain[i] = free
    return pairs, heights


@lru_cache(maxsize=6)
def _linkage(columns: bytes, weights: bytes) -> tuple[Indices, Floats]:
    """Link the points, and remember it: a search cuts each fold's tree at many heights."""
    counts = np.frombuffer(weights).copy()
    return _link(np.frombuffer(columns).reshape(-1, len(counts)).copy(), counts)


def ward_groups(points: Floats, weights: Floats, n_groups: int) -> Indices:
    """Return each point's group. Equal points always share one, so there may be fewer groups."""
    n = len(points)
    pairs, heights = _linkage(*(np.asarray(x, np.float64).tobytes() for x in (points.T, weights)))
    n_merges = max(n - n_groups, int(np.count_nonzero(heights == 0)))
    joined = pairs[np.argsort(heights, kind="stable")[:n_merges]]
    graph = coo_array((np.ones(n_merges), (joined[:, 0], joined[:, 1])), shape=(n, n))
    return connected_components(graph, directed=False)[1].astype(np.intp)
