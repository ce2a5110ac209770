"""k-means by Lloyd's method, from greedy k-means++ seeds.

It makes the draws and the steps of scikit-learn's `KMeans`, and so finds its centres. That one
spends most of a search in Python, and on a busy machine in threads that wait for each other.
"""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._parallel import finite_kernel, map_blocks
from .._validation import Floats, Indices

_TILE = 64  # rows that are measured together, as vectors
_TOLERANCE = 1e-4  # of the mean variance: a run ends when its centres move less


def kmeans(
    X: Floats,
    n_centres: int,
    random_state: Any,
    weights: Floats | None = None,
    *,
    n_runs: int = 1,
    max_steps: int = 300,
) -> Floats:
    """Return the centres of the best run on finite rows. Some may have no members."""
    weights = np.ones(len(X)) if weights is None else np.array(weights, np.float64)
    centred = np.subtract(X, origin := X.mean(axis=0), order="C")
    tiles, tolerance = _tiled(centred), _TOLERANCE * centred.var(axis=0).mean()
    n_trials = 2 + int(np.log(n_centres))
    draws = check_random_state(random_state).random_sample((n_runs, 1 + (n_centres - 1) * n_trials))
    centres, inertias = np.empty((n_runs, n_centres, X.shape[1])), np.empty(n_runs)

    def run(block: slice) -> None:
        for i in range(n_runs)[block]:
            _seed(centred, tiles, weights, draws[i], n_trials, centres[i])
            inertias[i] = _settle(centred, tiles, weights, max_steps, tolerance, centres[i])

    map_blocks(run, n_runs, X.size, None)
    # Rounding must not choose among runs that found the same clusters.
    return origin + centres[np.argmax(inertias <= inertias.min() * (1 + 1e-12))]


def nearest_points(X: Floats, points: Floats) -> Indices:
    """Return the index of each finite row's nearest point."""
    nearest, points = np.empty(len(X), np.intp), np.array(points, np.float64, order="C")

    def fill(block: slice) -> None:
        nearest[block] = _nearest(_tiled(X[block]), points, block.stop - block.start)[0]

    map_blocks(fill, len(X), X.shape[1], None)
    return nearest


def _tiled(X: Floats) -> Floats:
    """Return rows as (tiles, columns, rows), with zeros to fill the last tile."""
    tiles = np.zeros((-(-len(X) // _TILE), X.shape[1], _TILE))
    rows = np.arange(len(X))
    tiles[rows // _TILE, :, rows % _TILE] = X
    return tiles


@finite_kernel
def _measure(tiles: Floats, t: int, points: Floats, p: int, squares: Floats) -> None:
    """Fill `squares` with the squared distances from the rows of one tile to one point."""
    n_columns, n_rows = tiles.shape[1:]
    squares[:] = 0
    for j in range(0, n_columns - 3, 4):  # four at a time, since the loop is bound by memory
        a, b, c, d = points[p, j], points[p, j + 1], points[p, j + 2], points[p, j + 3]
        for i in range(n_rows):
            w, x = tiles[t, j, i] - a, tiles[t, j + 1, i] - b
            y, z = tiles[t, j + 2, i] - c, tiles[t, j + 3, i] - d
            squares[i] += w * w + x * x + y * y + z * z
    for j in range(n_columns - n_columns % 4, n_columns):
        a = points[p, j]
        for i in range(n_rows):
            squares[i] += (tiles[t, j, i] - a) ** 2


@finite_kernel
def _nearest(tiles: Floats, points: Floats, n: int) -> tuple[Indices, Floats]:
    """Return the nearest point to each of the `n` rows, and its squared distance."""
    shape = len(tiles), _TILE
    nearest, least, squares = np.zeros(shape, np.intp), np.empty(shape), np.empty(_TILE)
    for t in range(len(tiles)):
        best, lowest = nearest[t], least[t]
        _measure(tiles, t, points, 0, lowest)
        for p in range(1, len(points)):
            _measure(tiles, t, points, p, squares)
            for i in range(len(squares)):
                square, low, index = squares[i], lowest[i], best[i]
                best[i], lowest[i] = p if square < low else index, square if square < low else low
    return nearest.reshape(-1)[:n], least.reshape(-1)[:n]


@finite_kernel
def _seed(
    X: Floats, tiles: Floats, weights: Floats, draws: Floats, n_trials: int, centres: Floats
) -> None:
    """Fill `centres` with rows, each the best of a few drawn by their distance from the others."""
    n = len(X)
    # Each row's squared distance to the nearest centre: now, and with each trial as a centre.
    least, tried = np.ones(n), np.empty((n_trials, len(tiles) * _TILE))
    totals, trials = np.empty(n), np.empty(n_trials, np.intp)
    for c in range(len(centres)):
        own, total = draws[max(1 + (c - 1) * n_trials, 0) : 1 + c * n_trials], 0.0
        for i in range(n):
            totals[i] = total = total + weights[i] * least[i]
        for trial in range(len(own)):
            trials[trial] = min(np.searchsorted(totals, own[trial] * total), n - 1)
        for t in range(len(tiles)):
            for trial in range(len(own)):
                _measure(tiles, t, X, trials[trial], tried[trial, t * _TILE : (t + 1) * _TILE])
        best, lowest = 0, 0.0
        for trial in range(len(own)):
            squares, inertia = tried[trial], 0.0
            for i in range(n if c else 0):
                squares[i] = squares[i] if squares[i] < least[i] else least[i]
                inertia += weights[i] * squares[i]
            if trial == 0 or inertia < lowest:
                best, lowest = trial, inertia
        for i in range(n):
            least[i] = tried[best, i]
        for j in range(X.shape[1]):
            centres[c, j] = X[trials[best], j]


@finite_kernel
def _settle(
    X: Floats, tiles: Floats, weights: Floats, max_steps: int, tolerance: float, centres: Floats
) -> float:
    """Move `centres` to the means of their members until they rest. Return the inertia."""
    n, n_columns = X.shape
    nearest, least = _nearest(tiles, centres, n)
    for _ in range(max_steps):
        sums, totals = np.zeros(centres.shape), np.zeros(len(centres))
        for i in range(n):
            c, weight = nearest[i], weights[i]
            totals[c] += weight
            for j in range(n_columns):
                sums[c, j] += weight * X[i, j]
        shift = 0.0
        for c in range(len(centres)):
            worst = 0
            if not totals[c]:  # it starts again at the row that fits worst
                for i in range(n):
                    worst = i if least[i] > least[worst] else worst
                least[worst] = 0
            for j in range(n_columns):
                moved = sums[c, j] / totals[c] if totals[c] else X[worst, j]
                shift += (moved - centres[c, j]) ** 2
                centres[c, j] = moved
        nearest, least = _nearest(tiles, centres, n)
        if shift <= tolerance:
            break
    inertia = 0.0
    for i in range(n):
        inertia += weights[i] * least[i]
    return inertia
