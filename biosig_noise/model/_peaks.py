"""Where on the waveform each beat's peak lies. All times are in samples of the wave."""

import numpy as np

from .._parallel import kernel
from .._validation import Array, Floats
from ..preprocessing import running_quantile

_NEIGHBOURS = 100  # beats either way that decide between R and S
_OFFSET_BEATS = 15  # beats either way that set the typical offset of a peak
_ON_THE_PEAK = 0.25  # of the height from foot to peak


@kernel
def r_peaks(wave: Array, centres: Floats, reach: float) -> Floats:
    """Return the largest deflection near the centre of each QRS complex, between samples."""
    n = len(centres)
    tops, bottoms, ups, downs = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    r_dominance = np.empty(n + 1)
    r_dominance[0] = 0
    for k in range(n):
        before = min(reach, 0.35 * (centres[k] - centres[k - 1])) if k else reach
        after = min(reach, 0.35 * (centres[k + 1] - centres[k])) if k + 1 < n else reach
        top = bottom = max(round(centres[k] - before), 0)
        for i in range(top, min(round(centres[k] + after) + 1, len(wave))):
            top, bottom = i if wave[i] > wave[top] else top, i if wave[i] < wave[bottom] else bottom
        tops[k], bottoms[k] = top, bottom
        # The baseline just outside the complex.
        start = max(round(centres[k] - 1.6 * reach), 0)
        level = (wave[start] + wave[min(round(centres[k] + 1.6 * reach), len(wave) - 1)]) / 2
        ups[k], downs[k] = max(wave[top] - level, 0.0), max(level - wave[bottom], 0.0)
        r_dominance[k + 1] = r_dominance[k] + (ups[k] - downs[k]) / (ups[k] + downs[k] + 1e-30)
    peaks = np.empty(n)
    for k in range(n):
        # Where R and S are about as large, all beats keep to the same one.
        dominance = r_dominance[min(k + _NEIGHBOURS + 1, n)] - r_dominance[max(k - _NEIGHBOURS, 0)]
        is_up = 2 * ups[k] > downs[k] if dominance > 0 else ups[k] > 2 * downs[k]
        peaks[k] = _vertex(wave, int(tops[k] if is_up else bottoms[k]))
    return peaks


def aligned_peaks(anchors: Floats, peaks: Floats, slack: float) -> Floats:
    """Return each anchor plus the running median of the offsets from anchor to peak.

    A peak within `slack` of that stays where it is. Noise, a notch or a broad top moves a maximum
    far more than the network's fiducial point, and would inflate the RR variability.
    """
    medians = running_quantile(peaks - anchors, _OFFSET_BEATS, _OFFSET_BEATS, 0.5)
    return _aligned(anchors, peaks, medians, slack)


@kernel
def _aligned(anchors: Floats, peaks: Floats, medians: Floats, slack: float) -> Floats:
    places = np.empty(len(peaks))
    for k in range(len(places)):
        # Where the peaks pass from R to S, the change is spread over many intervals.
        near, total = medians[max(k - 2 * _OFFSET_BEATS, 0) : k + 2 * _OFFSET_BEATS + 1], 0.0
        for i in range(len(near)):
            total += near[i]
        typical = anchors[k] + total / len(near)
        places[k] = peaks[k] if abs(peaks[k] - typical) <= slack else typical
        # Halfway to the neighbouring peaks at most, so that any mixture of the two is in order.
        if k:
            places[k] = max(places[k], 0.55 * peaks[k] + 0.45 * peaks[k - 1])
        if k + 1 < len(places):
            places[k] = min(places[k], 0.55 * peaks[k] + 0.45 * peaks[k + 1])
    return places


@kernel
def settle_peaks(
    wave: Array, aligned: Floats, peaks: Floats, feet: Floats, windows: Floats, in_motion: Array
) -> None:
    """Keep the `aligned` places within the wave, and move the `peaks` to those that lie on them.

    A beat of another shape has its peak elsewhere, but in motion the peak may be the noise's.
    """
    last = len(wave) - 1
    for k in range(len(peaks)):
        aligned[k] = min(max(aligned[k], 0.0), float(last))
        foot = wave[min(max(round(feet[k]), 0), last)]
        own, top = wave[round(aligned[k])], wave[round(peaks[k])]
        if abs(own - foot) >= _ON_THE_PEAK * abs(top - foot) or in_motion[int(windows[k])]:
            peaks[k] = aligned[k]


@kernel
def systolic_peaks(wave: Array, rises: Floats, reach: float) -> Floats:
    """Return the first maximum after each steepest rise of an upright PPG, between samples."""
    peaks = np.empty(len(rises))
    for k in range(len(rises)):
        ahead = min(reach, 0.65 * (rises[k + 1] - rises[k])) if k + 1 < len(rises) else reach
        top = round(rises[k])
        for i in range(top, min(int(rises[k] + ahead) + 1, len(wave))):
            if wave[i] > wave[top]:
                top = i
            elif i > top + 2:  # past the systolic peak; a later maximum is another wave
                break
        peaks[k] = _vertex(wave, top)
    return peaks


@kernel
def _vertex(wave: Array, top: int) -> float:
    """Return the vertex of the parabola through an extreme and its neighbours."""
    if not 0 < top < len(wave) - 1:
        return float(top)
    before, after = wave[top - 1], wave[top + 1]
    curvature = 2 * wave[top] - before - after
    return top + (min(max((after - before) / (2 * curvature), -0.5), 0.5) if curvature else 0.0)
