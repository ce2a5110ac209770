"""Adding noise and a device's filter to a heart, and counting the levels that follow."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import butter, sosfilt

from biosig_noise.model import Noise
from biosig_noise.preprocessing import band_pass

from .clip import Clip
from .draw import Draw
from .heart import LEAST, MOST, UNBOUNDED, beat_size, in_band
from .noises import Noises
from .ppg_sources import pulse_slope

#: For each kind of noise: how often a noisy clip has it, and the range of its SNR in dB.
USUAL_NOISES = {
    "ecg": {
        Noise.MOTION: (0.55, (-13, 28)),
        Noise.MUSCLE: (0.45, (-14, 31)),
        Noise.WANDER: (0.35, (-22, 22)),
        Noise.POWERLINE: (0.12, (-12, 32)),
    },
    "ppg": {
        Noise.MOTION: (0.66, (-14, 23)),
        Noise.MUSCLE: (0.35, (-3, 32)),
        Noise.WANDER: (0.45, (-28, 14)),
        Noise.POWERLINE: (0.2, (-12, 32)),
    },
}
_LOWEST_HUM_RATE = 100  # Hz; below it hum is aliased, and looks like any other tone
_WANDER_WINDOWS = 13  # over which the baseline's variance is taken


def usual_noise(
    clip: Clip, noises: Noises, draw: Draw, kind: Noise | None = None, chance_factor: float = 1.0
) -> dict[Noise, NDArray]:
    """Draw each noise by its chance times `chance_factor`, and this `kind` for sure."""
    drawn = {}
    for noise, (chance, levels) in USUAL_NOISES[clip.modality].items():
        is_possible = noise != Noise.POWERLINE or clip.fs >= _LOWEST_HUM_RATE
        if is_possible and (noise == kind or draw.chance(chance_factor * chance)):
            samples = getattr(noises, noise.name.lower())(len(clip.signal), clip.fs, draw)
            drawn[noise] = at_level(clip, noise, samples, levels, draw)
    return drawn


def at_level(
    clip: Clip,
    kind: Noise,
    samples: NDArray,
    levels: tuple[float, float],
    draw: Draw,
    steady: float = 0.45,
) -> NDArray:
    """Scale noise of unit variance to an SNR in this range.

    By the chance `steady` it keeps one level. Otherwise it comes in bursts, each at a new level.
    """
    n, fs = len(samples), clip.fs
    if kind == Noise.MOTION:  # much of it lies below the band
        samples = samples / (in_band(samples, fs, clip.modality).std() + 0.05)

    def gain() -> float:
        violence = 20 * draw.random() * (kind == Noise.MOTION and draw.chance(0.06))
        return 10 ** ((violence - draw.uniform(*levels)) / 20) / 8**0.5

    if kind == Noise.WANDER or draw.chance(steady):
        return gain() * samples
    gains, at, is_on = np.zeros(n), -round(draw.uniform(0, 3) * fs), draw.chance(0.5)
    while at < n:
        length = round((draw.scale(0.8, 12) if is_on else draw.scale(2, 20)) * fs)
        gains[max(at, 0) : max(at + length, 0)] = is_on * gain()
        at, is_on = at + length, not is_on
    return samples * uniform_filter1d(gains, max(1, round(draw.scale(0.05, 0.6) * fs))).clip(0)


def mix(clip: Clip, noise: dict[Noise, NDArray], draw: Draw, *, is_reduced: bool = False) -> Clip:
    """Add noises to a clip, maybe through a device's filter, and count them in its levels.

    A PPG that `is_reduced` is filtered until its pulses have little shape left.
    """
    fs, modality, heart, is_quiet = clip.fs, clip.modality, clip.signal, clip.is_quiet
    # A filter would change a recording's own noise by an unknown amount, so a noisy one gets none.
    if is_reduced or (is_quiet and draw.chance(0.3 if modality == "ecg" else 0.45)):
        rows = device_filter(np.array([heart, *noise.values()]), fs, modality, draw, is_reduced)
        heart, *rows = rows / beat_size(rows[0], fs, modality, clip.beats)
        noise = dict(zip(noise, rows, strict=True))
        clip.noise[..., LEAST] = 0
    if modality == "ppg" and is_quiet:
        clip.beats = _at_steepest_rise(heart, fs, clip.beats)
        if Noise.MOTION in noise and draw.chance(0.3):  # pressure on the sensor weakens the pulse
            swing = np.abs(band_pass(noise[Noise.MOTION], fs, 0.1, 1))
            heart = band_pass(heart, fs, 0.2) * np.exp(-np.tanh(draw.scale(0.3, 3) * swing))
    clip.signal = heart + sum(noise.values())

    # The heart's own baseline is smoothed until no wave is left, even at the lowest heart rate.
    spread = 0.75 if modality == "ecg" else 1.1
    baseline = gaussian_filter1d(clip.by_window(heart), spread, mode="nearest")
    for kind, samples in noise.items():
        if kind == Noise.POWERLINE:
            clip.noise[:, kind] += 8 * clip.by_window(samples**2)[:, None]
            _count_leak(clip, samples, Noise.MUSCLE)
        elif kind == Noise.WANDER:
            baseline += clip.by_window(samples)
            _count_leak(clip, samples, Noise.MOTION)
        else:
            clip.count_noise(kind, samples)
            if kind == Noise.MOTION:
                baseline += clip.by_window(samples - band_pass(samples, fs, 0.5))
    mean, mean_square = uniform_filter1d([baseline, baseline**2], _WANDER_WINDOWS)
    clip.noise[:, Noise.WANDER] = 8 * (mean_square - mean**2)[:, None]
    # Without known beats, the signal's power is not known either.
    is_unknown = clip.noise[:, Noise.ALL, MOST] >= UNBOUNDED
    if not is_quiet and is_unknown.mean() > 0.7:
        clip.noise[:, [Noise.WANDER, Noise.POWERLINE], MOST] = UNBOUNDED
    return clip


def _count_leak(clip: Clip, samples: NDArray, looks_like: Noise) -> None:
    """Count the part of some wander or hum that lies within the band, such as an aliased harmonic.

    The edges are sharp, since a gentle filter lets much of fast breathing and of 50 Hz through.
    """
    hertz = np.arange(len(samples)) * clip.fs / (2 * len(samples))
    inside = fft.idct(fft.dct(samples) * np.interp(hertz, [0.57, 0.7, 35, 38], [0, 1, 1, 0]))
    power = 8 * clip.by_window(in_band(inside, clip.fs, clip.modality) ** 2)
    clip.noise[:, Noise.ALL] += power[:, None]
    clip.noise[:, looks_like, MOST] += power


def device_filter(
    rows: NDArray, fs: float, modality: str, draw: Draw, is_reduced: bool = False
) -> NDArray:
    """Return signals as an amplifier, or a user's own cleaning, leaves them.

    A PPG that `is_reduced` loses the shape of its pulses.
    """
    rows, is_zero_phase = rows - rows[..., :1], draw.chance(0.5)
    if modality == "ecg":
        low, high = (
            draw.scale(0.2, 1.5) if draw.chance(0.8) else draw.scale(1.5, 7),
            draw.scale(15, 70),
        )
    else:
        low, high = draw.scale(0.15, 1), draw.scale(2.3, 14)
        if not is_reduced and draw.chance(0.15):
            # A hobby sensor's, which turns each pulse into a spike and a rebound.
            low, high = draw.scale(0.9, 2), draw.scale(4.5, 14)
        elif draw.chance(0.75 if is_reduced else 0.1):
            # A band for the heart rate, which leaves little but a sine.
            low, high, is_zero_phase = draw.uniform(0.5, 0.85), draw.uniform(2.3, 3.6), True
        elif is_reduced or draw.chance(0.06):  # the first derivative, or velocity plethysmogram
            return np.gradient(gaussian_filter1d(rows, 0.012 * fs), axis=-1)
    high = min(high, 0.45 * fs)
    if is_zero_phase:
        sections = _sections(int(draw.integers(2, 5)), _rounded(low / fs), _rounded(high / fs))
        pad = min(rows.shape[-1] - 1, round(2 * fs))
        rows = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(pad, pad)], mode="reflect")
        return sosfilt(sections, sosfilt(sections, rows)[..., ::-1])[..., ::-1][..., pad:-pad]
    # A lower edge would delay the beats.
    high = min(max(high, 35 if modality == "ecg" else 4), 0.45 * fs)
    return sosfilt(
        _sections(int(draw.integers(1, 3)), _rounded(low / fs), _rounded(high / fs)), rows
    )


def _rounded(frequency: float) -> float:
    return 2 ** (np.floor(4 * np.log2(frequency)) / 4)


@lru_cache(maxsize=4096)
def _sections(order: int, low: float, high: float) -> NDArray:
    return butter(order, [low, high], "band", fs=1, output="sos")


def _at_steepest_rise(heart: NDArray, fs: float, beats: NDArray) -> NDArray:
    """Move all beats alike, to where the mean pulse now rises most steeply."""
    inside = beats[(beats > 0.2) & (beats < len(heart) / fs - 0.2)]
    if not len(inside):
        return beats
    slope, reach = (
        pulse_slope(heart, fs),
        min(0.16, 0.3 * np.diff(inside).mean() if len(inside) > 1 else 1),
    )
    shifts = np.linspace(-reach, reach, 41)
    rises = np.interp((inside[:, None] + shifts) * fs, np.arange(len(slope)), slope)
    weights = (rises / (np.abs(rises).max(axis=1, keepdims=True) + 1e-12)).mean(axis=0)
    weights = (weights - 0.85 * weights.max()).clip(0) + 1e-12
    return beats + shifts @ weights / weights.sum()
