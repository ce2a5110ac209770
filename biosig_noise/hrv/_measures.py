"""Heart rate and its variability in each window, from a series of RR intervals."""

from itertools import pairwise

import numpy as np

from .._validation import Array, Floats, Indices
from ._intervals import RRIntervals
from ._rhythm import runs
from ._spectrum import SPECTRUM_SECONDS, lf_hf_powers

# Each measure, and the shortest window in seconds that can give it.
MIN_SECONDS = {"heart_rate": 2.0, "sdnn": 10.0, "rmssd": 10.0, "pnn50": 10.0}
MIN_SECONDS |= dict.fromkeys(["lf", "hf", "lf_hf"], SPECTRUM_SECONDS) | {"sd1": 10.0, "sd2": 10.0}
DEFAULT_FEATURES = "heart_rate", "sdnn", "rmssd", "pnn50", "lf_hf"
MIN_COVERAGE = 0.7

_LEAST_SECONDS = 8.0  # of intervals, which a clean window of 10 s holds
_LEAST_INTERVALS = 4
_AMPLE_SECONDS = 120.0  # of NN intervals, which give a steady measure even among much ectopy
_MOST_UNCLEAR = 0.15  # of the usable intervals; past it, the rest would misreport the rhythm
_LEAST_NORMAL = 0.2  # the same; below it, the NN intervals are probably spurious
# Fibrillation that is left out matters from this share of the intervals, or this many ms at a time.
_PAROXYSM_SHARE, _PAROXYSM_LENGTH = 0.04, 30_000
_RMSSD_KEPT = 0.8  # the share of the RMSSD that must be left without it
_FINE_STEP, _COARSE_STEP = 4.0, 10.0  # ms between samples: 250 and 100 Hz
_INFLATED_MS, _INFLATED_SHARE = 10.0, 0.2  # jitter may add either to a measure
# The correlation of one successive difference with the next: in breathing of six beats a breath,
# and in jitter alone.
_SMOOTH, _JITTERY = 0.5, -2 / 3


class _Windowed:
    """Values that each belong to a window, and their statistics in every window at once."""

    def __init__(self, values: Floats, window: Indices, is_counted: Array, n_windows: int) -> None:
        self.values, self.window = values[is_counted], window[is_counted]
        self.count = np.bincount(self.window, minlength=n_windows)

    def total(self, values: Array) -> Floats:
        return np.bincount(self.window, values, len(self.count)).astype(float)

    def mean(self, values: Array) -> Floats:
        return self.total(values) / np.where(self.count > 0, self.count, np.nan)

    def variance(self) -> Floats:
        squares = (self.values - self.mean(self.values)[self.window]) ** 2
        return self.total(squares) / np.where(self.count > 1, self.count - 1, np.nan)


def hrv_measures(intervals: RRIntervals, edges: Floats, min_coverage: float) -> dict[str, Array]:
    """Return the coverage, the number of NN intervals, and each measure or NaN, for each window.

    The windows lie between `edges`, in seconds. An interval belongs to the one in which it ends.
    """
    rr, n_windows = intervals.rr, len(edges) - 1
    window = edges[1:-1].searchsorted(intervals.end, side="right")
    nn, usable = (_Windowed(rr, window, x, n_windows) for x in (intervals.normal, intervals.usable))
    is_unclear = usable.total(intervals.unclear[intervals.usable]) > _MOST_UNCLEAR * usable.count
    is_unclear |= nn.count < _LEAST_NORMAL * usable.count
    is_unclear |= _hides_fibrillation(intervals, window, usable.count)

    coverage, seconds = _coverage(intervals, intervals.usable, edges), nn.total(nn.values) / 1000
    is_covered = coverage >= min_coverage
    is_normal = _coverage(intervals, intervals.normal, edges) >= min_coverage
    is_normal = ~is_unclear & (is_normal | (seconds >= _AMPLE_SECONDS))
    rate = 60_000 / np.where(is_normal, nn.mean(nn.values), usable.mean(usable.values))
    is_measured = is_covered & is_normal & (nn.count >= _LEAST_INTERVALS)
    is_measured &= seconds >= _LEAST_SECONDS

    step = 1000 * intervals.resolution
    step = step if step > _FINE_STEP else 0.0
    found = _of_pairs(intervals, window, n_windows, step)
    found["sdnn"] = _without_rounding(nn.variance(), step**2 / 6, step, nn.count)
    found |= _of_spectrum(nn, intervals.end[intervals.normal], is_measured, step)
    found = {name: np.where(is_measured, values, np.nan) for name, values in found.items()}
    jitter = _jitter_variance(intervals, window, n_windows)
    # An interval has a third of the jitter of a successive difference, as with rounding.
    for is_inflated, names in (
        (_is_inflated(found["rmssd"], jitter), ("rmssd", "pnn50", "sd1", "hf", "lf_hf")),
        (_is_inflated(found["sdnn"], jitter / 3), ("sdnn", "sd2", "lf", "lf_hf")),
    ):
        for name in names:
            found[name][is_inflated] = np.nan
    found["heart_rate"] = np.where(is_covered, rate, np.nan)
    return {"coverage": coverage, "n_intervals": nn.count} | {x: found[x] for x in MIN_SECONDS}


def _coverage(intervals: RRIntervals, is_counted: Array, edges: Floats) -> Floats:
    """Return the share of each window that some intervals fill."""
    start, end = intervals.start[is_counted], intervals.end[is_counted]
    if not len(start):
        return np.zeros(len(edges) - 1)
    # The ends of the signal cut an interval off, which is no loss. Short windows would feel it.
    first_reach, last_reach = 1.5 * (end - start)[[0, -1]]
    if start[0] - edges[0] < first_reach:
        start[0] = min(start[0], edges[0])
    if edges[-1] - end[-1] < last_reach:
        end[-1] = max(end[-1], edges[-1])
    lengths = end - start
    last = np.maximum(start.searchsorted(edges, side="right") - 1, 0)
    so_far = np.r_[0, lengths.cumsum()][last] + np.clip(edges - start[last], 0, lengths[last])
    # Rounded, so that a full window passes a limit of 1.
    return (np.diff(so_far) / np.diff(edges)).round(9).clip(0, 1)


def _pairs(values: Floats, window: Indices, is_counted: Array, n_windows: int) -> _Windowed:
    """Take a value for each two adjacent intervals that count, and lie in one window."""
    is_pair = is_counted[:-1] & is_counted[1:] & (window[:-1] == window[1:])
    return _Windowed(values, window[1:], is_pair, n_windows)


def _of_pairs(
    intervals: RRIntervals, window: Indices, n_windows: int, step: float
) -> dict[str, Floats]:
    """Return the measures of adjacent NN intervals."""
    rr = intervals.rr
    differences, sums = (
        _pairs(values, window, intervals.normal, n_windows)
        for values in (rr[1:] - rr[:-1], rr[1:] + rr[:-1])
    )
    count, square = differences.count, differences.mean(differences.values**2)
    # Rounding to a step adds step**2 / 12 to the variance of each time. An interval, or a sum of
    # two, has two such errors, and a successive difference, t0 - 2 t1 + t2, has six.
    rmssd = _without_rounding(square, step**2 / 2, step, count)
    found = {
        "rmssd": rmssd,
        "pnn50": _pnn50(differences, square, rmssd, step),
        "sd1": _without_rounding(differences.variance() / 2, step**2 / 4, step, count),
        "sd2": _without_rounding(sums.variance() / 2, step**2 / 12, step, count),
    }
    return {name: np.where(count >= _LEAST_INTERVALS - 1, x, np.nan) for name, x in found.items()}


def _of_spectrum(nn: _Windowed, ends: Floats, is_wanted: Array, step: float) -> dict[str, Floats]:
    """Return the measures of frequency, for the windows that are wanted."""
    powers = np.full((len(is_wanted), 2), np.nan)
    # No spectrum comes of less, and short windows are many.
    is_wanted = is_wanted & (nn.total(nn.values) >= 1000 * SPECTRUM_SECONDS / 2)
    for i, (first, stop) in enumerate(pairwise(np.r_[0, nn.count.cumsum()])):
        if is_wanted[i]:
            powers[i] = lf_hf_powers(ends[first:stop], nn.values[first:stop], step)
    low, high = powers.T
    return {"lf": low, "hf": high, "lf_hf": low / np.where(high > 1e-9, high, np.nan)}


def _jitter_variance(intervals: RRIntervals, window: Indices, n_windows: int) -> Floats:
    """Return the most that errors of timing are likely to add to the square of RMSSD.

    Both the pulses' shapes and the intervals' alternation must allow it, since a shape can vary
    with no harm to its time, and fast breathing alternates too.
    """
    normal, variances, changes = intervals.normal, intervals.jitter**2, np.diff(intervals.rr)
    shapes, squares = (
        _pairs(values, window, normal, n_windows)
        for values in (variances[:-2] + 4 * variances[1:-1] + variances[2:], changes**2)
    )
    is_pair = normal[:-1] & normal[1:] & (window[:-1] == window[1:])
    products = _pairs(changes[:-1] * changes[1:], window[1:], is_pair, n_windows)
    square = squares.mean(squares.values)
    alternation = (_SMOOTH * square - products.mean(products.values)) / (_SMOOTH - _JITTERY)
    return np.fmin(shapes.mean(shapes.values), alternation.clip(0, square))


def _is_inflated(deviation: Floats, jitter: Floats) -> Array:
    rest = np.sqrt(np.maximum(deviation**2 - jitter, 0))
    return deviation - rest > np.maximum(_INFLATED_MS, _INFLATED_SHARE * rest)


def _hides_fibrillation(intervals: RRIntervals, window: Indices, n_usable: Indices) -> Array:
    """Tell in which windows RMSSD is low only because paroxysms are left out."""
    rr, normal, paroxysm = intervals.rr, intervals.normal, intervals.paroxysm
    matters = np.bincount(window[paroxysm], minlength=len(n_usable)) > _PAROXYSM_SHARE * n_usable
    for run in runs(paroxysm):
        lengths = np.bincount(window[run] - window[run.start], rr[run])
        matters[window[run.start] + np.flatnonzero(lengths >= _PAROXYSM_LENGTH)] = True
    without, whole = (
        _pairs(np.diff(rr) ** 2, window, x, len(n_usable)) for x in (normal, normal | paroxysm)
    )
    return matters & ~(without.mean(without.values) >= _RMSSD_KEPT**2 * whole.mean(whole.values))


def _without_rounding(variance: Floats, rounding: float, step: float, count: Indices) -> Floats:
    """Return the standard deviation less the rounding's part, or NaN if that part dominates."""
    rest = np.maximum(variance - rounding, 0.0)
    # Few intervals leave the rounding's own size uncertain, so they need a wider margin.
    margin = np.maximum(0.5, 8 / np.sqrt(np.maximum(count, 1)))
    return np.where((step > _COARSE_STEP) & (rest < rounding * margin), np.nan, np.sqrt(rest))


def _pnn50(differences: _Windowed, square: Floats, rmssd: Floats, step: float) -> Floats:
    sizes = abs(differences.values)
    if not step:
        # The margin keeps a difference of exactly 50 ms from counting by a rounding error.
        return 100 * differences.mean(sizes > 50 + 1e-6)
    # Spread each rounded difference over one step, and scale the limit by the added variance.
    limit = 50 * np.sqrt(square + step**2 / 12) / np.where(rmssd > 0, rmssd, np.nan)
    share = differences.mean(np.clip((sizes - limit[differences.window]) / step + 0.5, 0, 1))
    return np.where(rmssd > 0, 100 * share, rmssd)
