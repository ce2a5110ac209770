"""From the network's heatmap to beats, and to the features of each RR interval.

The network is fitted to give a Gaussian at each true beat, also where noise hides it. So the mass
near a peak is the probability of a beat, and its centroid times the beat between samples.
"""

import math

import numpy as np

from .._parallel import kernel
from .._validation import Array, Floats, Indices
from ._config import Finding, Noise

# An interval that a gap or an end of the signal bounds has one beat or none.
INTERVAL_FEATURES = (
    "mass of the weaker beat",
    "doubt of the weaker beat",
    "height of the lower beat",
    "height of the higher beat",
    "spread of the wider beat",
    "mass between the beats",
    "length",
    "change of length",
    "size of that change",
    "has two beats",
    "has a beat",
    "heart",
    "motion",
    "lowest SNR",
    "saturation",
)
_N_FEATURES = len(INTERVAL_FEATURES)
_HEART, _MOTION, _ALL_NOISE = int(Finding.HEART), int(Finding.MOTION), int(Noise.ALL)
_LEAST_MASS = 0.4
EDGE_REACHES = 1.5  # a beat this near to a gap is truncated, so missing it is no error


def find_intervals(
    heatmap: Array,
    gaps: Indices,
    sigma: float,
    reach: float,
    refractory: float,
    findings: Array,
    snr: Array,
    saturation: Array,
    margin: float,
) -> tuple[Floats, Array, Array]:
    """Cut the valid signal at its beats. All times are in samples of `heatmap`.

    Return each interval's start and end, whether each of those is a beat, and its features.
    `findings`, `snr` and `saturation` have a row for each window. A beat within `margin` of a gap
    or an end is left out.
    """
    most = int(len(heatmap) / (refractory / 2)) + 2 * len(gaps) + 2
    bounds, is_beat = np.empty((most, 2)), np.zeros((most, 2), bool)
    features, count = np.zeros((most, _N_FEATURES), np.float32), 0
    area, borders = sigma * math.sqrt(2 * math.pi), [0, *gaps.ravel().tolist(), len(heatmap)]
    for first, stop in zip(borders[::2], borders[1::2], strict=True):
        if first < stop:
            beats = _find_beats(heatmap[first:stop], area, reach, refractory, margin)
            rows = bounds[count:], is_beat[count:], features[count:]
            _describe(
                heatmap, findings, snr, saturation, first, stop, beats, sigma, area, reach, *rows
            )
            count += len(beats) + 1
    if not count:  # with no valid signal, return one interval with no beats
        bounds[0], count = (0.0, len(heatmap)), 1
    return bounds[:count], is_beat[:count], features[:count]


@kernel
def _describe(
    heatmap: Array,
    findings: Array,
    snr: Array,
    saturation: Array,
    first: int,
    stop: int,
    beats: Floats,
    sigma: float,
    area: float,
    reach: float,
    bounds: Floats,
    is_beat: Array,
    features: Array,
) -> None:
    """Write the rows of the intervals that `beats` cut one run of valid signal into."""
    own, window = heatmap[first:stop], len(heatmap) // len(findings)
    for k in range(len(beats) + 1):
        starts_in_beat, ends_in_beat = k > 0, k < len(beats)
        start = beats[k - 1, 0] if starts_in_beat else 0.0
        end = beats[k, 0] if ends_in_beat else float(len(own))
        bounds[k, 0], bounds[k, 1] = first + start, first + end
        is_beat[k, 0], is_beat[k, 1] = starts_in_beat, ends_in_beat
        row = features[k]
        if len(beats):
            a, b = beats[k - starts_in_beat], beats[k - 1 + ends_in_beat]
            row[0] = 3 * (min(a[1], b[1]) - 0.9)
            row[1] = math.log(max(1 - min(a[1], b[1]), 0.0) + 0.03) / 2 + 1
            row[2], row[3] = 4 * (min(a[2], b[2]) - 0.8), 4 * (max(a[2], b[2]) - 0.8)
            row[4], row[10] = 2 * (max(a[3], b[3]) / sigma - 1.2), 1
        mass_between = 0.0
        low = start + reach * (1 if starts_in_beat else EDGE_REACHES)
        high = end - reach * (1 if ends_in_beat else EDGE_REACHES)
        for i in range(math.ceil(low), math.ceil(high)):
            mass_between += own[i]
        row[5] = math.log(mass_between / area + 0.01) / 2 + 1
        row[6] = math.log((end - start) / window / 1.6 + 0.05)
        if starts_in_beat and ends_in_beat:
            row[9] = 1
            if k > 1:
                change = math.log((end - start) / (start - beats[k - 2, 0]))
                row[7], row[8] = math.asinh(10 * change), math.asinh(20 * abs(change))
        heart, motion, lowest_snr, saturated = 3.0, -3.0, 30.0, 0.0
        for w in range(int(first + start) // window, math.ceil((first + end) / window)):
            heart = min(heart, findings[w, _HEART] / 4)
            motion = max(motion, findings[w, _MOTION] / 4)
            lowest_snr = min(lowest_snr, snr[w, _ALL_NOISE])
            saturated = max(saturated, saturation[w])
        row[11], row[12] = max(heart, -3.0), min(motion, 3.0)
        row[13], row[14] = lowest_snr / 10 - 1, 3 * saturated


@kernel
def _find_beats(
    heatmap: Array, area: float, reach: float, refractory: float, margin: float
) -> Floats:
    """Return a row for each beat: its time, mass, height and spread."""
    n, near, apart = len(heatmap), int(reach), int(refractory)
    smooth = np.empty(n + 2 * near, np.float32)
    for i in range(len(smooth)):
        smooth[i] = 0
    for shift in range(2 * near + 1):
        weight, part = np.float32(1 - abs(shift - near) / (near + 1)), smooth[shift:]
        for i in range(n):
            part[i] += weight * heatmap[i]
    smooth = smooth[near : near + n]
    beats, count, least = np.empty((n // apart + 1, 4)), 0, _LEAST_MASS * area / 3
    for i in range(n):
        if smooth[i] < least:
            continue
        is_peak = True
        for step in range(1, apart + 1):
            if smooth[max(i - step, 0)] >= smooth[i] and step <= i:
                is_peak = False
            if smooth[min(i + step, n - 1)] > smooth[i] or not is_peak:
                is_peak = False
                break
        if not is_peak:
            continue
        first, stop = max(i - near, 0), min(i + near + 1, n)
        # Squared, so that the tails hardly move the centroid.
        mass = weights = moment = height = spread = 0.0
        for j in range(first, stop):
            value = np.float64(heatmap[j])
            mass, height = mass + value, max(height, value)
            weights, moment = weights + value * value, moment + value * value * j
        time = moment / weights
        for j in range(first, stop):
            spread += heatmap[j] * (j - time) ** 2
        is_apart = count == 0 or time - beats[count - 1, 0] > refractory / 2
        # An end cuts a beat's Gaussian off, and its mass with it.
        inside = (1 + math.erf((min(time, n - 1 - time) + 0.5) * math.sqrt(math.pi) / area)) / 2
        if mass >= _LEAST_MASS * area * inside and margin <= time <= n - 1 - margin and is_apart:
            row = beats[count]
            row[0], row[1], row[2], row[3] = time, mass / area, height, math.sqrt(spread / mass)
            count += 1
    return beats[:count]
