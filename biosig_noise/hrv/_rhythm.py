"""Classifying RR intervals by timing alone.

Everything works on the logarithm of the intervals, so 0.1 is about a tenth at any heart rate.
The constants were tuned on the MIT-BIH Arrhythmia and Supraventricular databases and CPSC 2021.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_closing

from .._parallel import kernel
from .._validation import Array, Floats
from ..preprocessing import running_mean, running_quantile

# Intervals on either side that set the sinus level, its variability, and the long-run level.
_NEAR, _WIDE, _LONG_RUN = 8, 30, 150
# A change is abrupt beyond this many median changes, within these bounds.
_CHANGE_FACTOR, _LEAST_ABRUPT, _MOST_ABRUPT = 5.0, 0.125, 0.45
_ERROR_FACTOR = 6.0  # the same, for the error of a prediction
# How far from the level a pause is, an interval with a missed beat, and a run of premature beats.
_PAUSE, _DOUBLED, _RUN = 0.35, 0.55, 0.15
_PAROXYSM = 10  # intervals; fewer cannot be told from a run of premature beats
_BLOCK, _MARGIN = 50_000, 2_000  # intervals at a time, to bound the memory, and their context


class RhythmMarks(NamedTuple):
    """A mark for each interval."""

    misdetected: Array  # it spans a missed beat, or an extra one bounds it
    ectopic: Array  # it ends in a premature beat, follows one, or is a pause
    irregular: Array  # no sinus rhythm is found around it, as in fibrillation
    paroxysm: Array  # it is irregular, and in a run that no pattern of ectopy explains


def classify_rhythm(
    rr: Floats, usable: Array, known_ectopic: Array, suspect: Array, resolution: float
) -> RhythmMarks:
    """Classify RR intervals against their usable neighbours.

    `known_ectopic` marks those that are already known not to be normal, and `suspect` those that
    are either ectopic or fibrillation. `resolution` is the step that the beats' times were rounded
    to, in the unit of `rr`.
    """
    # An unusable stretch takes one place, so that it does not matter what was detected in it.
    kept = np.flatnonzero(usable | _shift(usable, 1))
    marks = np.zeros((len(RhythmMarks._fields), len(rr)), bool)
    for first in range(0, len(kept), _BLOCK):
        before = min(first, _MARGIN)
        rows, own = kept[first - before : first + _BLOCK + _MARGIN], slice(before, before + _BLOCK)
        known = np.where(usable[rows], rr[rows], np.nan)
        found = _classify(known, known_ectopic[rows], suspect[rows], resolution)
        marks[:, rows[own]] = [values[own] for values in found]
    return RhythmMarks(*marks & usable)


def _classify(rr: Floats, known_ectopic: Array, suspect: Array, resolution: float) -> RhythmMarks:
    all_log_rr = np.log(rr)
    log_rr = np.where(known_ectopic, np.nan, all_log_rr)
    pairs = np.log(rr + _shift(rr, 1))
    # A premature beat and its pause cancel in a pair, so this holds even in bigeminy.
    rough_level = _median(pairs, _NEAR + 2) - np.log(2)
    smoothness = _smoothness(log_rr)
    sinus = _sinus_only(log_rr, rough_level, smoothness)
    has_sinus = _mean(np.isfinite(sinus), _NEAR) >= 0.3
    level = np.where(has_sinus, _median(sinus, _NEAR), rough_level)
    rounding = resolution / np.exp(level)
    least = _LEAST_ABRUPT + 1.5 * rounding
    unpredicted = _unpredicted(log_rr - level, np.isfinite(sinus), least)
    sinus[unpredicted | _shift(unpredicted, 1)] = np.nan
    abrupt = np.fmin(np.fmax(_CHANGE_FACTOR * _median_change(sinus), least), _MOST_ABRUPT)

    excess, change = log_rr - level, all_log_rr - _shift(all_log_rr, 1)
    long_run = _median(sinus, _LONG_RUN)
    premature = unpredicted | _is_premature(excess, change, abrupt)
    premature |= _in_premature_run(all_log_rr, long_run, np.maximum(abrupt, _RUN))
    ectopic = (
        premature | _shift(premature, 1) | _is_pause(excess, change, np.maximum(abrupt, _PAUSE))
    )

    # An extra beat splits an interval in two, of which one may look normal.
    is_split = (pairs - level < 0.25) & (np.fmin(all_log_rr, _shift(all_log_rr, 1)) - level < -0.5)
    misdetected = (excess > _DOUBLED) | is_split | _shift(is_split, -1)
    is_abnormal, novelty = ectopic | misdetected, _novelty(log_rr) - rounding / 2
    irregular = _is_irregular(log_rr, is_abnormal, novelty, smoothness, long_run, rounding)
    paroxysm = _in_paroxysm(log_rr, is_abnormal | irregular | suspect, novelty, rounding)
    irregular |= paroxysm
    return RhythmMarks(misdetected & ~irregular, ectopic, irregular, paroxysm)


def lasting(marks: Array, usable: Array) -> Array:
    """Keep the marks where most usable intervals nearby have one, unlike a burst of ectopy."""
    return marks & (_mean(np.where(usable, marks, np.nan), _WIDE) > 0.5)


def runs(marks: Array) -> list[slice]:
    """Return the stretches of consecutive marks."""
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False))
    return list(map(slice, edges[::2], edges[1::2]))


def _is_premature(excess: Floats, change: Floats, abrupt: Floats) -> Array:
    """Mark short intervals with abrupt edges. The sharper those are, the less short it need be."""
    rebound = _shift(change, -1)
    # An unknown neighbour counts as a jump, since a missed beat may have been ectopic.
    drops, rebounds = ~(change >= -abrupt), ~(rebound <= abrupt)
    is_sharp = drops & rebounds | (rebound > 1.7 * abrupt)
    return (excess < -abrupt) & (drops | rebounds) | (excess < -abrupt / 2) & is_sharp


def _is_pause(excess: Floats, change: Floats, least: Floats) -> Array:
    """Mark lone long intervals. The sinus node can slow at once too, but recovers gradually."""
    jump = 0.8 * least
    return (excess > least) & ~(change <= jump) & ~(_shift(change, -1) >= -jump)


def _smoothness(log_rr: Floats) -> Floats:
    """Return the mean RR difference at a lag of two over that at a lag of one.

    It is 1 or less for ectopic beats and fibrillation, and from 1.4 to 2 for respiratory sinus
    arrhythmia with a period of four beats or more.
    """
    one, two = (_mean(np.minimum(_distance(log_rr, lag), 0.5), _WIDE) for lag in (1, 2))
    return two / (one + 1e-9)


def _sinus_only(log_rr: Floats, level: Floats, smoothness: Floats) -> Floats:
    """Set what may be ectopic to NaN, so that frequent ectopy does not pass for variability."""
    drop, rebound = _shift(log_rr, 1) - log_rr, _shift(log_rr, -1) - log_rr
    depth = np.where(smoothness > 1.15, 0.5, 0.28)
    is_dip = (np.minimum(drop, rebound) > depth / 4) & (drop + rebound > depth)
    return np.where(is_dip | _shift(is_dip, 1) | (abs(log_rr - level) > _DOUBLED), np.nan, log_rr)


def _unpredicted(excess: Floats, is_sinus: Array, least: Floats) -> Array:
    """Mark dips that the two intervals before do not predict.

    Breathing is predictable, so this finds premature beats that are no deeper than it is.
    """
    rebounds = _shift(excess, -1) - excess > least / 2
    marked = np.zeros(len(excess), bool)
    for _ in range(3):  # each round fits to fewer ectopic beats
        sinus = np.where(is_sinus & ~marked & ~_shift(marked, 1), excess, np.nan)
        predicted = _autoregression(sinus)
        errors = abs(sinus - predicted)
        typical = np.where(_mean(np.isfinite(errors), _WIDE) > 0.25, _median(errors, _WIDE), np.nan)
        marked |= (excess - predicted < -np.maximum(least, _ERROR_FACTOR * typical)) & rebounds
    return marked


def _autoregression(values: Floats) -> Floats:
    """Predict each value from the two before, by least squares over the values nearby."""
    a, b = _shift(values, 1), _shift(values, 2)
    known = np.where(np.isfinite(values + a + b), 1, np.nan)
    aa, bb, ab, ya, yb = (
        _mean(known * product, _WIDE) for product in (a * a, b * b, a * b, values * a, values * b)
    )
    aa, bb = aa + 1e-5, bb + 1e-5  # a ridge, for a rhythm that does not vary
    return (a * (ya * bb - yb * ab) + b * (yb * aa - ya * ab)) / (aa * bb - ab**2)


def _median_change(sinus: Floats) -> Floats:
    """Return the median change from beat to beat, or 0 where too few are known."""
    changes = _distance(sinus, 1)
    # In bigeminy too mild to have been excluded, every second interval is alike.
    typical = np.fmin(_median(changes, _WIDE), 1.5 * _median(_distance(sinus, 2), _WIDE))
    return np.where(_mean(np.isfinite(changes), _WIDE) > 0.25, typical, 0)


def _in_premature_run(log_rr: Floats, level: Floats, abrupt: Floats) -> Array:
    """Mark fast runs that start and stop abruptly, which the level nearby would follow."""
    change = log_rr - _shift(log_rr, 1)
    firsts = np.flatnonzero(~(abs(change) <= abrupt))
    lengths = np.diff(firsts, append=len(log_rr))
    onset, offset = change[firsts], _shift(change[firsts], -1)
    is_fast = np.add.reduceat(np.nan_to_num(log_rr - level), firsts) < -_RUN * lengths
    # One end may lie in a gap, or beyond the recording.
    is_bounded = ~(onset > 0) & ~(offset < 0) & ((onset < 0) | (offset > 0))
    return np.repeat(is_fast & is_bounded, lengths)


def _is_irregular(
    log_rr: Floats,
    is_abnormal: Array,
    novelty: Floats,
    smoothness: Floats,
    long_run: Floats,
    rounding: Floats,
) -> Array:
    """Mark where leaving out the abnormal intervals would not leave a sinus rhythm."""
    changes = _distance(log_rr, 1)
    small_change = running_quantile(changes, _WIDE, _WIDE, 0.35)
    lasting = (_median(novelty, _WIDE) > 0.045) & (small_change > 0.05) & (smoothness < 1.25)
    abnormal_share = _mean(np.where(np.isfinite(log_rr), is_abnormal, np.nan), _NEAR)
    brief = (_median(novelty, _NEAR) > 0.055) & (abnormal_share > 0.5)
    # A paroxysm of fibrillation is fast, and so varies less.
    fast = (running_quantile(log_rr, 4, 4, 0.75) < long_run - 0.18) & (_median(changes, 4) > 0.04)
    # Large changes that remain, and are not those of breathing, are ectopy too mild to single out.
    remaining = _median(_distance(np.where(is_abnormal, np.nan, log_rr), 1), _WIDE)
    return lasting | brief | fast | (remaining > 0.11 + rounding) & (smoothness < 1.1)


def _in_paroxysm(log_rr: Floats, is_abnormal: Array, novelty: Floats, rounding: Floats) -> Array:
    """Mark runs of abnormal intervals with no pattern, however regular the rhythm around them."""
    is_short = log_rr < _median(np.where(is_abnormal, np.nan, log_rr), _LONG_RUN) - _RUN
    # The level nearby follows fibrillation, and two intervals in a row may look normal by chance.
    joined = binary_closing(np.pad(is_abnormal | is_short, 2), np.ones(3))[2:-2]
    marked = np.zeros(len(log_rr), bool)
    for run in runs(joined & np.isfinite(log_rr)):
        if len(own := log_rr[run]) < _PAROXYSM or is_abnormal[run].mean() < 0.5:
            continue
        # Tachycardia repeats after one interval, bigeminy after two, and trigeminy after three.
        change = min(np.median(abs(own[lag:] - own[:-lag])) for lag in (1, 2, 3))
        is_novel = np.mean(novelty[run] > 0.07) > 0.5
        is_fast = is_short[run].mean() > 0.75
        marked[run] = change > 0.05 + rounding[run].mean() / 2 and (is_novel or is_fast)
    return marked


@kernel
def _novelty(log_rr: Floats) -> Floats:
    """Return how far each three intervals are from the most similar three nearby.

    Sinus rhythm and patterns of ectopy recur, and fibrillation does not.
    """
    n, novelty = len(log_rr), np.empty(len(log_rr))
    for i in range(n):
        novelty[i] = np.inf
    for lag in range(2, min(_WIDE + 1, n - 2)):
        distances = np.empty(n - 2 - lag)
        for i in range(len(distances)):
            a, b = abs(log_rr[i] - log_rr[i + lag]), abs(log_rr[i + 1] - log_rr[i + 1 + lag])
            c = abs(log_rr[i + 2] - log_rr[i + 2 + lag])
            distances[i] = max(a, b, c) if a + b + c < np.inf else np.inf
        for own in novelty[1:], novelty[1 + lag :]:
            for i in range(len(distances)):
                own[i] = min(own[i], distances[i])
    for i in range(n):
        novelty[i] = novelty[i] if novelty[i] < np.inf else np.nan
    return novelty


def _shift(values: Array, lag: int) -> Array:
    """Return the value `lag` places earlier; beyond the ends, NaN or False."""
    shifted = np.full_like(values, False if values.dtype == bool else np.nan)
    if lag > 0:
        shifted[lag:] = values[:-lag]
    else:
        shifted[:lag] = values[-lag:]
    return shifted


def _distance(values: Floats, lag: int) -> Floats:
    return abs(values - _shift(values, lag))


def _median(values: Floats, reach: int) -> Floats:
    return running_quantile(values, reach, reach, 0.5)


def _mean(values: Array, reach: int) -> Floats:
    """Return the mean of the known values nearby, or 0 if there are none."""
    means = running_mean(values.astype(float), reach, reach)
    means[np.isnan(means)] = 0
    return means
