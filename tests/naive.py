"""Slow, obvious versions of the kernels."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, groupby

import numpy as np
from scipy import signal


def time_features(window, cross_mean=False):
    """In exact arithmetic, so that a large offset costs the reference nothing."""
    values = [Fraction(float(value)) for value in window]
    n = len(values)
    mean = sum(values) / n
    m2, m3, m4 = (sum((value - mean) ** power for value in values) / n for power in (2, 3, 4))
    below = np.array([value < (mean if cross_mean else 0) for value in values])
    energy = float(sum(value**2 for value in values))
    return {
        "mean": float(mean),
        "variance": float(m2),
        "median": np.median(window),
        "skewness": float(m3) / float(m2) ** 1.5 if m2 else 0.0,
        "kurtosis": float(m4 / m2**2) - 3 if m2 else 0.0,
        "zcr": np.mean(below[1:] != below[:-1]) if n > 1 else 0.0,
        "energy": energy,
        "rms": (energy / n) ** 0.5,
    }


def band_power(window, fs, low, high, segment_length=None):
    frequency, density = signal.welch(window, fs, nperseg=segment_length or len(window))
    frequency, step = frequency.round(9), frequency[1]
    inside = ((frequency > low) | (low == 0)) & (frequency <= (high or fs))
    return density[inside].sum() * step


def majority(labels):
    votes = Counter(labels)
    return max(votes, key=lambda label: (votes[label], label))


def ward(points, weights, n_groups):
    """Join the two groups whose union adds least to the squared error, until few are left."""

    def error(group):
        centre = np.average(points[group], axis=0, weights=weights[group])
        return weights[group] @ ((points[group] - centre) ** 2).sum(axis=1)

    groups = [[i] for i in range(len(points))]
    while len(groups) > n_groups:
        a, b = min(combinations(groups, 2), key=lambda p: error(p[0] + p[1]) - sum(map(error, p)))
        groups = [group for group in groups if group not in (a, b)] + [a + b]
    return [next(g for g, group in enumerate(groups) if i in group) for i in range(len(points))]


def mismatches(row, hop, least_lag, most_lag):
    length = 4 * hop
    errors = []
    for start in range(0, len(row) - length + 1, hop):
        piece = row[start : start + length]
        others = [
            j for j in range(len(row) - length + 1) if least_lag <= abs(j - start) <= most_lag
        ]
        errors.append(
            min((np.var(piece - row[j : j + length]) for j in others), default=piece.var())
        )
    return errors


def cycle_mismatch(row, start, period):
    def cycle(at):
        return row[at : at + period] - row[at : at + period].mean()

    def unlikeness(at):
        return np.sum((cycle(start) - cycle(at)) ** 2) / np.sum(cycle(start) ** 2 + cycle(at) ** 2)

    fits = range(len(row) - period + 1)
    lags = range(3 * period // 4, 13 * period // 10 + 1)
    return np.mean(
        [
            min(unlikeness(start + side * lag) for lag in lags if start + side * lag in fits)
            for side in (-1, 1)
            if start + side * period in fits
        ]
    )


def weighted_quantiles(values, counts, first, stop):
    return np.sort(np.repeat(values, counts))[first:stop].mean()


def stuck_shares(row, margin, least_run):
    """For whole numbers, where near means equal."""
    runs = [len(list(run)) for _, run in groupby(row)]
    inside = slice(margin, len(row) - margin)
    core = row[inside]
    is_railed = (core[1:] == core[:-1]) & np.isin(core[1:], [core.min(), core.max()])
    is_flat = np.repeat(runs, runs) >= least_run
    return is_flat[inside].mean(), is_railed.sum() / len(core) if np.ptp(core) else 0
