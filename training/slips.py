"""ECG from a device that loses or repeats samples and does not say so.

Each slip breaks the phase of powerline interference, which leaves a spike in the ECG's band. A
radio link slips once in so many packets, and on a loose lead those spikes look like a fast heart.
"""

import numpy as np
from numpy.typing import NDArray

from biosig_noise import Label
from biosig_noise.model import WINDOW_SECONDS, count_windows

from .clip import Clip
from .draw import Draw
from .recipe import RATES, Library, powerline_clip

_SPARE = 1.2  # of the length, which lost samples use up


def draw_slipped_clip(library: Library, modality: str, seconds: float, draw: Draw) -> Clip:
    """Return powerline interference with slips, over a heart or alone."""
    fs = float(draw.one_of([rate for rate in RATES[modality] if rate > 100]))
    n = round(_SPARE * seconds * fs)
    if draw.chance(0.4):
        clip = powerline_clip(library, n, fs, draw)
    else:
        clip = _loose_lead(library, n, fs, draw)
    return _taken(clip, _slipping_places(round(seconds * fs), fs, draw).clip(0, n - 1))


def _loose_lead(library: Library, n: int, fs: float, draw: Draw) -> Clip:
    noises, labels = library.noises["ecg"], [Label.SENSOR_FAILURE]
    swell = np.exp(draw.scale(0.01, 0.5) * draw.curve(np.arange(n) / fs, draw.scale(0.1, 3)))
    signal = swell * noises.powerline(n, fs, draw) + draw.scale(0.001, 0.06) * draw.normal(size=n)
    signal += draw.scale(0.005, 0.15) * noises.muscle(n, fs, draw) * draw.chance(0.4)
    if draw.chance(0.4):
        signal += draw.scale(0.01, 0.4) * noises.motion(n, fs, draw)
        labels.append(Label.MOTION)
    clip = Clip.unknown(signal, fs)
    clip.mark_unreadable(slice(0, n), labels)
    return clip


def _slipping_places(n: int, fs: float, draw: Draw) -> NDArray:
    """Return for each recorded sample which true one it is."""
    jitter = draw.one_of([0, 0, draw.scale(0.002, 0.05), draw.scale(0.05, 0.6)])
    slips = draw.events(n / fs, draw.scale(0.5, 6), jitter)
    size = draw.one_of([1, 1, 1, 2, 3, -1, -1])
    return np.arange(n) + size * slips[slips > 0].searchsorted(np.arange(n) / fs)


def _taken(clip: Clip, places: NDArray) -> Clip:
    """Return the clip that some of its samples make, with their targets."""
    time, true_time = np.arange(len(places)) / clip.fs, np.maximum.accumulate(places) / clip.fs
    centres = (np.arange(count_windows(len(places), clip.fs)) + 0.5) * WINDOW_SECONDS
    windows = (np.interp(centres, time, true_time) / WINDOW_SECONDS).astype(int)
    beats = np.interp(clip.beats[clip.beats < true_time[-1]], true_time, time)
    targets = (x[windows] for x in (clip.classes, clip.allowed, clip.findings))
    return Clip(clip.signal[places], clip.fs, beats, clip.is_listed[places], *targets)
