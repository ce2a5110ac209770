"""Slow, obvious versions of the kernels."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, groupby, pairwise

import numpy as np
from scipy import signal, stats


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


def activities(window, least_step):
    triples = zip(window, window[1:], window[2:], strict=False)
    turns = [
        max(abs(b - a), abs(b - c)) >= least_step for a, b, c in triples if (b - a) * (b - c) > 0
    ]
    return [np.abs(window).mean(), np.abs(np.diff(window)).sum(), sum(turns)]


def sample_entropy(window, order=2, tolerance=0.2):
    if np.ptp(window) == 0:
        return 0.0
    runs = np.lib.stride_tricks.sliding_window_view(window, order + 1)
    first, second = np.triu_indices(len(runs), 1)
    is_near = np.abs(runs[first] - runs[second]) < tolerance * np.std(window)
    n_short, n_long = is_near[:, :-1].all(axis=1).sum(), is_near.all(axis=1).sum()
    return np.log(n_short / n_long if n_long else len(first))


def spectral_shapes(window, fs, segment_length=None):
    frequency, density = signal.welch(window, fs, nperseg=segment_length or len(window))
    edges = np.clip(np.append(frequency, np.inf) - frequency[1] / 2, 0, fs / 2)
    return [
        np.average(frequency, weights=density),
        np.interp(0.5, np.append(0, density.cumsum() / density.sum()), edges),
        stats.entropy(density, base=len(density)),
    ]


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


def invalid_runs(values, least_flat):
    known = [i for i, value in enumerate(values) if np.isfinite(value)]
    repeats = [list(places) for _, places in groupby(known, values.__getitem__)]
    flat = {i for places in repeats if len(places) >= least_flat for i in places}
    runs, at = [], 0
    for value, run in groupby(values, lambda v: v if np.isfinite(v) else None):
        n = len(list(run))
        if value is None or at in flat:
            runs.append([at, at + n, int(value is not None)])
        at += n
    return runs


def saturated_shares(samples, borders, reach):
    shares = []
    for f, (start, stop) in enumerate(pairwise(borders)):
        near = samples[borders[max(f - reach, 0)] : borders[min(f + reach + 1, len(borders) - 1)]]
        pairs = [a == b and a in (min(near), max(near)) for a, b in pairwise(samples[start:stop])]
        shares.append(np.mean(pairs) if pairs else 0)
    return shares


def convolution(x, weights, bias, dilation):
    out = np.tile(bias.astype(float), (len(x), 1))
    for time in range(len(x)):
        for tap, matrix in enumerate(weights):
            if 0 <= (other := time + (tap - len(weights) // 2) * dilation) < len(x):
                out[time] += x[other].astype(float) @ matrix
    return out


def beat_sizes(values, valid):
    peaks = np.abs(values).reshape(len(valid), -1).max(axis=1)
    swings = {w: max(*peaks[max(w - 1, 0) : w + 2], 1e-6) for w in np.flatnonzero(valid)}
    near = [[s for v, s in swings.items() if abs(v - w) <= 10] for w in range(len(valid))]
    return np.array([np.quantile(some, 0.35) if some else 1 for some in near])


def compressed(values, sizes):
    middles = (np.arange(len(sizes)) + 0.5) * len(values) / len(sizes)
    x = values * np.interp(np.arange(len(values)), middles, 3 / sizes)
    return np.clip(x / (1 + x**2) ** 0.25, -8, 8)


def aperiodicity(wave, n_windows):
    """The least difference of 3 s from a copy 1 to 3 s later, over their RMS."""
    length, out = len(wave) // n_windows, []
    span = min(6, n_windows - 6)
    if span < 3:
        return np.full(n_windows, -1)
    for window in range(n_windows):
        first = min(max(window - 5, 0), n_windows - 6 - span) * length
        own = wave[first : first + span * length].astype(float)
        lags = range(2 * length, 6 * length)
        totals = [np.sum((wave[first + lag :][: len(own)] - own) ** 2) for lag in lags]
        least = [own @ own]
        for three in np.lib.stride_tricks.sliding_window_view(totals, 3):
            if three[0] > three[1] < three[2]:
                a, b, c = np.polyfit([-1, 0, 1], three, 2)
                least.append(c - b**2 / (4 * a))
        out.append(np.sqrt(max(min(least), 0) / (own @ own)))
    return np.array(out)
