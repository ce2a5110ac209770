"""What devices and loggers do to a signal: clip it, lose samples, rescale, mark and round it."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from biosig_noise.model import WINDOW_SECONDS, Finding, Noise, count_windows, window_start

from .clip import Clip
from .draw import Draw
from .heart import LEAST, MOST, UNBOUNDED, in_band


def draw_stretch(clip: Clip, shortest: float, longest: float, draw: Draw) -> slice:
    """Return some consecutive samples, which an end of the clip may cut short."""
    length, n = round(draw.scale(shortest, longest) * clip.fs), len(clip.signal)
    start = int(draw.integers(-length // 2, max(n - length // 2, 1)))
    return slice(max(start, 0), min(start + length, n))


def clip_waves(clip: Clip, draw: Draw) -> None:
    """Give too much gain: enough to cut off the tops, or so much that it is a sensor failure."""
    part = slice(0, len(clip.signal)) if draw.chance(0.6) else draw_stretch(clip, 3, 16, draw)
    is_heavy = draw.chance(0.55)
    lost = draw.uniform(0.3, 0.9) if is_heavy else draw.scale(0.01, 0.12)
    below = lost * draw.one_of([0, 0.5, 1, draw.random()])
    whole = clip.signal.copy()
    clip.signal[part] = whole[part].clip(*np.quantile(whole[part], [below, 1 - (lost - below)]))
    clip.count_noise(Noise.MOTION, clip.signal - whole, is_certain=is_heavy)
    _mark_saturated(clip, clip.signal != whole, 0.1 if is_heavy else 0.25)


def hit_rails(clip: Clip, draw: Draw) -> None:
    """Limit the range to a few times the beats' size, as a small amplifier's is.

    The levels stay those of the noise that drives the signal there.
    """
    whole, middle = clip.signal, np.median(clip.signal)
    reach = draw.scale(0.6, 3) * draw.uniform(0.7, 1.3, 2)
    clip.signal = whole.clip(middle - reach[0], middle + reach[1])
    is_cut = clip.signal != whole
    if draw.chance(0.4):  # the gain fades towards the rails, and they hold a little noise
        clip.signal = middle + reach.mean() * np.tanh((whole - middle) / reach.mean())
        clip.signal += draw.scale(0.0005, 0.005) * draw.normal(size=len(whole)) * draw.chance(0.5)
    if draw.chance(0.35):  # a later stage filters it, so that a rail is no longer flat
        keep = np.exp(-1 / (clip.fs * draw.scale(0.25, 1.5)))
        clip.signal = lfilter([keep, -keep], [1, -keep], clip.signal - middle).clip(
            -reach[0], reach[1]
        )
        clip.noise[..., LEAST] *= 0.25
    clip.findings[uniform_filter1d(clip.by_window(is_cut), 4) > 0.15, Finding.FAILURE] = np.nan
    _mark_saturated(clip, is_cut, 0.45)


def _mark_saturated(clip: Clip, is_cut: NDArray, least_share: float) -> None:
    for window in np.flatnonzero(uniform_filter1d(clip.by_window(is_cut), 4) > least_share):
        start, stop = window_start(window, clip.fs), window_start(window + 1, clip.fs)
        clip.mark_heartless(slice(start, stop))


def rescale(clip: Clip, draw: Draw) -> None:
    """Change the gain and the offset every few seconds, as a logger or an automatic gain does."""
    jumps = draw.events(clip.seconds, 1 / draw.scale(2.5, 14), draw.one_of([0, 0.5]))
    jumps += draw.uniform(1, 3)
    stage = jumps.searchsorted(clip.time)
    gains = np.exp(draw.uniform(0, 0.9) * draw.normal(size=len(jumps) + 1))
    offsets = draw.scale(0.2, 5) * draw.normal(size=len(gains)) * draw.chance(0.85)
    clip.signal = gains[stage] * (clip.signal - np.median(clip.signal)) + offsets[stage]
    clip.count_noise(Noise.MOTION, offsets[stage] / np.exp(np.log(gains[stage]).mean()))
    # Each jump is an artifact, while between them the SNR is what it was.
    windows = (jumps[(jumps > 0) & (jumps < clip.seconds)] / WINDOW_SECONDS).astype(int)
    near = (windows[:, None] + [-1, 0, 1]).clip(0, len(clip.noise) - 1).ravel()
    clip.noise[np.ix_(near, [Noise.ALL, Noise.MOTION], [MOST])] = UNBOUNDED
    clip.noise[:, Noise.WANDER] = 0, UNBOUNDED


def add_markers(clip: Clip, draw: Draw) -> None:
    """Overwrite a sample in each beat with a high value, as a scanner's log marks its triggers."""
    delay = draw.uniform(-0.1, 0.3) + draw.scale(0.001, 0.02) * draw.normal(size=len(clip.beats))
    places = np.rint((clip.beats + delay) * clip.fs).astype(int)
    is_kept = draw.random(len(places)) < draw.one_of([1, 1, 0.9])
    places, whole = (
        places[is_kept & (places >= 0) & (places < len(clip.signal))],
        clip.signal.copy(),
    )
    clip.signal[places] = np.median(whole) + draw.one_of([1, 1, 1, -1]) * draw.scale(0.8, 25)
    for kind in Noise.MOTION, Noise.MUSCLE:
        clip.count_noise(kind, clip.signal - whole, is_certain=kind == Noise.MUSCLE)


def slipped(clip: Clip, n: int, draw: Draw) -> Clip:
    """Return `n` samples from a device that loses or repeats some, and does not say so.

    Each slip breaks the phase of hum, which leaves a spike in the ECG's band. A radio link slips
    once in so many packets, and on a loose lead those spikes look like a fast heart.
    """
    jitter = draw.one_of([0, 0, draw.scale(0.002, 0.05), draw.scale(0.05, 0.6)])
    slips, time = draw.events(n / clip.fs, draw.scale(0.5, 6), jitter), np.arange(n) / clip.fs
    size = draw.one_of([1, 1, 1, 2, 3, -1, -1])
    places = np.arange(n) + size * slips[slips > 0].searchsorted(time)
    places = places.clip(0, len(clip.signal) - 1)
    true_time = np.maximum.accumulate(places) / clip.fs
    centres = (np.arange(count_windows(n, clip.fs)) + 0.5) * WINDOW_SECONDS
    windows = (np.interp(centres, time, true_time) / WINDOW_SECONDS).astype(int)
    beats = np.interp(clip.beats[clip.beats < true_time[-1]], true_time, time, left=-1)
    noise = clip.noise[windows]
    noise[:, : Noise.WANDER, MOST] += 0.03 * noise[:, Noise.POWERLINE, MOST, None]
    targets = beats, clip.is_listed[places], clip.findings[windows], noise
    return Clip(clip.signal[places], clip.fs, clip.modality, *targets)


def drop_samples(clip: Clip, draw: Draw) -> None:
    """Add dropouts, as a radio link does, or flatlines."""
    for _ in range(1 + draw.poisson(clip.seconds / 15)):
        part = draw_stretch(clip, 2 / clip.fs, 6, draw)
        is_flat = part.stop - part.start > 1.1 * clip.fs and draw.chance(0.5)
        level = draw.one_of([clip.signal[part.start], 5 * draw.normal()])
        clip.signal[part] = level if is_flat else np.nan


def digitise(clip: Clip, draw: Draw) -> None:
    """Maybe round the samples coarsely, and maybe hold each, as a slow sensor on a fast clock."""
    if draw.chance(0.5):
        step, exact = 1 / draw.scale(7, 600), clip.signal
        clip.signal = np.round(exact / step) * step
        if step > 0.01:
            clip.count_noise(Noise.MUSCLE, clip.signal - exact)
    hold = int(draw.integers(2, 13))
    if clip.modality == "ppg" and draw.chance(0.6):
        hold = int(clip.fs / draw.scale(11, 26)) or 1
    if clip.fs / hold >= (100 if clip.modality == "ecg" else 11) and draw.chance(0.18):
        held = np.arange(len(clip.signal)) // hold * hold + hold // 2
        exact, clip.signal = clip.signal, clip.signal.take(held, mode="clip")
        # The steps may add noise, and any noise that lay between the kept samples is gone.
        change = 8 * clip.by_window(in_band(clip.signal - exact, clip.fs, clip.modality) ** 2)
        for noise in Noise.ALL, Noise.MUSCLE:
            clip.noise[:, noise] = (clip.noise[:, noise] + change[:, None] * [-1, 1]).clip(0)
